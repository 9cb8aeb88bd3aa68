//! The parts of an ONNX file that the runtime does not tell of. The tags are those of `onnx.proto`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use graven_values::{Error, Result};
use prost::Message;

use crate::layout::{is_within, name, read};

#[derive(Message)]
pub struct File {
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "25")]
    functions: Vec<Function>,
}

#[derive(Message)]
struct Function {
    #[prost(message, repeated, tag = "7")]
    nodes: Vec<Node>,
    #[prost(message, repeated, tag = "11")]
    defaults: Vec<Attribute>,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "15")]
    sparse: Vec<Sparse>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    outputs: Vec<String>,
    #[prost(string, tag = "4")]
    operator: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
}

/// A field that holds one message reads as well as a list of them.
#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    tensor: Vec<Tensor>,
    #[prost(message, repeated, tag = "6")]
    graph: Vec<Graph>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "9")]
    strings: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = "10")]
    tensors: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    graphs: Vec<Graph>,
    #[prost(message, repeated, tag = "22")]
    sparse: Vec<Sparse>,
    #[prost(message, repeated, tag = "23")]
    sparses: Vec<Sparse>,
}

#[derive(Message)]
struct Sparse {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Tensor>,
    #[prost(message, repeated, tag = "2")]
    indices: Vec<Tensor>,
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, tag = "5")]
    int32s: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "6")]
    strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "7")]
    int64s: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(message, repeated, tag = "13")]
    external: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(read(path)?.as_slice()).ok().filter(|file| file.graph.is_some()).ok_or_else(|| {
            Error::invalid(format!("{} is not an ONNX model, or is damaged", name(path)))
                .hint("export it again")
        })
    }

    /// The files that hold its large tensors, each of which must lie in the folder of `path`.
    pub fn external(&self, path: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut tensors = Vec::new();
        self.graph.iter().for_each(|graph| graph.tensors(&mut tensors));
        for Function { nodes, defaults } in &self.functions {
            let attributes = nodes.iter().flat_map(|node| &node.attributes).chain(defaults);
            attributes.for_each(|attribute| attribute.tensors(&mut tensors));
        }
        let entries = tensors.iter().flat_map(|tensor| &tensor.external);
        let places: BTreeSet<PathBuf> =
            entries.filter(|entry| entry.key == "location").map(|entry| entry.value.clone().into()).collect();
        let inside = |place: &&PathBuf| {
            place.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
                && is_within(&path.with_file_name(place), &path.with_file_name("."))
        };
        match places.iter().find(|place| !inside(place)) {
            Some(place) => Err(Error::invalid(format!(
                "{} keeps weights in {place:?}, which is not a file in the model's folder",
                name(path)
            ))
            .hint("give the folder that holds both, or export the model as one file")),
            None => Ok(places),
        }
    }

    /// In the order of their probabilities: those of the last operator that labels rows. skl2onnx
    /// labels them in an operator for classifiers, or by picking from a tensor of the classes.
    pub fn classes(&self) -> Vec<String> {
        let Some(graph) = &self.graph else { return Vec::new() };
        let listed = |node: &Node| {
            let labels =
                node.attributes.iter().filter(|attribute| attribute.name.starts_with("classlabels_"));
            let picked = graph.initializers.iter().filter(|tensor| {
                node.operator == "ArrayFeatureExtractor"
                    && node.inputs.first() == Some(&tensor.name)
                    && tensor.name.contains("classes")
            });
            let labels = labels.map(|labels| names(&labels.strings, &labels.ints));
            let picked =
                picked.map(|tensor| names(&tensor.strings, &[&tensor.int32s[..], &tensor.int64s].concat()));
            labels.chain(picked).find(|classes| !classes.is_empty())
        };
        graph.nodes.iter().rev().find_map(listed).unwrap_or_default()
    }

    /// Whether a sigmoid gives this output, but for changes of its shape.
    pub fn is_sigmoid(&self, output: &str) -> bool {
        let mut wanted = output;
        for node in self.graph.iter().flat_map(|graph| graph.nodes.iter().rev()) {
            match (node.operator.as_str(), node.inputs.first()) {
                _ if !node.outputs.iter().any(|output| output == wanted) => {}
                ("Identity" | "Reshape" | "Squeeze" | "Unsqueeze" | "Flatten" | "Cast", Some(input)) => {
                    wanted = input
                }
                (operator, _) => return operator == "Sigmoid",
            }
        }
        false
    }
}

fn names(strings: &[Vec<u8>], ints: &[i64]) -> Vec<String> {
    let strings = strings.iter().map(|name| String::from_utf8_lossy(name).into_owned());
    strings.chain(ints.iter().map(i64::to_string)).collect()
}

impl Graph {
    fn tensors<'a>(&'a self, found: &mut Vec<&'a Tensor>) {
        found.extend(self.initializers.iter().chain(self.sparse.iter().flat_map(Sparse::tensors)));
        self.nodes.iter().flat_map(|node| &node.attributes).for_each(|attribute| attribute.tensors(found));
    }
}

impl Attribute {
    fn tensors<'a>(&'a self, found: &mut Vec<&'a Tensor>) {
        found.extend(self.tensor.iter().chain(&self.tensors));
        found.extend(self.sparse.iter().chain(&self.sparses).flat_map(Sparse::tensors));
        self.graph.iter().chain(&self.graphs).for_each(|graph| graph.tensors(found));
    }
}

impl Sparse {
    fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.values.iter().chain(&self.indices)
    }
}
