//! What a request must pass before any resolver runs: its size, and its caller's role.
//!
//! The library checks depth and cost only after it has parsed the text and expanded every fragment.
//! Both steps recurse, and the second can take exponential time, so their input is bounded here.

use async_graphql::parser::types::{
    ExecutableDocument, Field, OperationDefinition, OperationType, Selection, SelectionSet,
};
use async_graphql::{Request, ServerError};
use graven_app::Session;
use graven_values::{Error, Result};

use super::server_error;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_BRACKETS: usize = 64;
const MAX_SELECTIONS: usize = 10_000;
/// Introspection's lists have no page size, and lead back to each other.
const SCHEMA_LISTS: [&str; 4] = ["fields", "inputFields", "interfaces", "possibleTypes"];
const MAX_SCHEMA_LISTS: usize = 2;

/// The root fields that a `market` token may call.
const MARKET_FIELDS: &[&str] = &[
    "anchors",
    "fileErasures",
    "island",
    "islands",
    "learnware",
    "learnwares",
    "movedPack",
    "publishLearnware",
    "searchBySketch",
    "searchByWords",
    "tags",
    "withdrawLearnware",
];

/// `None` for a request that will be refused.
pub fn operation_type(request: &mut Request) -> Option<OperationType> {
    let name = request.operation_name.clone();
    Some(chosen(parse(request).ok()?, name.as_deref())?.ty)
}

pub fn admit(session: &Session, request: &mut Request) -> Result<(), ServerError> {
    let name = request.operation_name.clone();
    let document = parse(request)?;
    let admit = || {
        check_selections(document)?;
        let operation = chosen(document, name.as_deref())
            .ok_or_else(|| Error::invalid("operationName must name one of the request's operations"))?;
        let fields = root_fields(document, &operation.selection_set.node);
        if operation.ty == OperationType::Subscription && fields.len() > 1 {
            return Err(Error::invalid("a subscription selects one root field"));
        }
        let open = |name: &str| name.starts_with("__") || MARKET_FIELDS.contains(&name);
        let in_market = fields.iter().all(|field| open(&field.name.node));
        session.require_entry(operation.ty == OperationType::Mutation, in_market)
    };
    admit().map_err(server_error)
}

fn parse(request: &mut Request) -> Result<&ExecutableDocument, ServerError> {
    check_text(request.query.as_bytes()).map_err(server_error)?;
    request.parsed_query()
}

fn chosen<'a>(document: &'a ExecutableDocument, name: Option<&str>) -> Option<&'a OperationDefinition> {
    let mut named =
        document.operations.iter().filter(|(own, _)| name.is_none() || own.map(|own| own.as_str()) == name);
    let (_, operation) = named.next()?;
    named.next().is_none().then_some(&operation.node)
}

fn check_text(mut text: &[u8]) -> Result<()> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::invalid(format!("the query's text is longer than {} MiB", MAX_TEXT_BYTES >> 20))
            .hint("pass large values as variables"));
    }
    let unended = || Error::invalid("a string in the query has no closing quote");
    let mut open = 0_usize;
    while let [first, rest @ ..] = text {
        text = match (first, rest) {
            (b'"', [b'"', b'"', rest @ ..]) => {
                past(rest, &[b"\"\"\""], &[b"\\\"\"\""]).ok_or_else(unended)?
            }
            (b'"', _) => past(rest, &[b"\""], &[b"\\\"", b"\\\\"]).ok_or_else(unended)?,
            (b'#', _) => past(rest, &[b"\n", b"\r"], &[]).unwrap_or_default(),
            _ => rest,
        };
        open = (open + usize::from(b"{[(".contains(first))).saturating_sub(b"}])".contains(first).into());
        if open > MAX_BRACKETS {
            return Err(Error::invalid(format!(
                "the query is nested too deep: more than {MAX_BRACKETS} brackets"
            )));
        }
    }
    Ok(())
}

/// What follows a string or a comment, if it ends.
fn past<'a>(mut rest: &'a [u8], ends: &[&[u8]], escapes: &[&[u8]]) -> Option<&'a [u8]> {
    while !rest.is_empty() {
        if let Some(after) = ends.iter().find_map(|end| rest.strip_prefix(*end)) {
            return Some(after);
        }
        rest = escapes.iter().find_map(|escape| rest.strip_prefix(*escape)).unwrap_or(&rest[1..]);
    }
    None
}

/// The selections that stand in for a fragment, or that lie inside a field.
fn inside<'a>(document: &'a ExecutableDocument, selection: &'a Selection) -> Option<&'a SelectionSet> {
    Some(match selection {
        Selection::Field(field) => &field.node.selection_set.node,
        Selection::InlineFragment(fragment) => &fragment.node.selection_set.node,
        Selection::FragmentSpread(spread) => {
            &document.fragments.get(&spread.node.fragment_name.node)?.node.selection_set.node
        }
    })
}

fn check_selections(document: &ExecutableDocument) -> Result<()> {
    let operations = document.operations.iter().map(|(_, operation)| &operation.node.selection_set.node);
    let fragments = document.fragments.values().map(|fragment| &fragment.node.selection_set.node);
    // Each set comes with how many of introspection's lists are around it, if it is in introspection.
    let mut sets: Vec<(_, Option<usize>)> = operations.chain(fragments).map(|set| (set, None)).collect();
    let mut count = 0;
    while let Some((set, lists)) = sets.pop() {
        count += set.items.len();
        if count > MAX_SELECTIONS {
            return Err(Error::invalid(format!("the query has more than {MAX_SELECTIONS} fields"))
                .hint("a fragment counts wherever it is spread, and must not spread itself"));
        }
        if lists > Some(MAX_SCHEMA_LISTS) {
            return Err(Error::invalid("the introspection query is nested too deep"));
        }
        for selection in &set.items {
            let lists = match &selection.node {
                Selection::Field(field) => match field.node.name.node.as_str() {
                    "__schema" | "__type" => Some(0),
                    name => lists.map(|lists| lists + usize::from(SCHEMA_LISTS.contains(&name))),
                },
                _ => lists,
            };
            sets.extend(inside(document, &selection.node).map(|set| (set, lists)));
        }
    }
    Ok(())
}

/// Ends only for a document that passed `check_selections`.
fn root_fields<'a>(document: &'a ExecutableDocument, root: &'a SelectionSet) -> Vec<&'a Field> {
    let (mut sets, mut fields) = (vec![root], vec![]);
    while let Some(set) = sets.pop() {
        for selection in &set.items {
            match &selection.node {
                Selection::Field(field) => fields.push(&field.node),
                fragment => sets.extend(inside(document, fragment)),
            }
        }
    }
    fields
}
