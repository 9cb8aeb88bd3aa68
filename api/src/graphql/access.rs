//! Tokens.

use async_graphql::{Context, Enum, Object, SimpleObject};
use graven_projections::access::TokenView;
use graven_values::Result;

use super::list::{List, cost, list};
use super::scalar::{Long, Time};
use super::session;
use super::write::{self, WriteOptions, Written};

/// Each role may do all that those before it may.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_domain::access::Role")]
enum Role {
    Market,
    Read,
    Write,
    Run,
    Admin,
}

#[derive(SimpleObject)]
struct Token {
    name: String,
    role: Role,
    created: Time,
}

#[derive(SimpleObject)]
struct TokenCreated {
    position: Long,
    /// Shown this once. Only its hash is kept.
    token: String,
}

#[derive(Default)]
pub struct AccessQuery;

#[Object]
impl AccessQuery {
    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn tokens(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Token>> {
        let wrap = |view: TokenView| Token {
            name: view.name.to_string(),
            role: view.role.into(),
            created: Time(view.created),
        };
        list(ctx, (first, after, reverse), wrap, |slice| session(ctx).tokens(slice))
    }
}

#[derive(Default)]
pub struct AccessMutation;

#[Object]
impl AccessMutation {
    async fn create_token(&self, ctx: &Context<'_>, name: String, role: Role) -> Result<TokenCreated> {
        let written = session(ctx).create_token(name.parse()?, role.into())?;
        Ok(TokenCreated { position: written.position.into(), token: written.value.reveal() })
    }

    async fn revoke_token(
        &self,
        ctx: &Context<'_>,
        name: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).revoke_token(name.parse()?, write::options(options)?)?.into())
    }
}
