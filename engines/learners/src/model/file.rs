//! A model as bytes: a mark, the format's version, the parts in postcard, and a BLAKE3 checksum.

use graven_values::{Code, Error, OrFail, Result};

use super::Model;
use crate::target::Link;

const MARK: &[u8; 12] = b"graven-model";
const VERSION: u32 = 2;

impl Model {
    /// The name of the file that holds an encoded model.
    pub const FILE: &str = "model.graven";

    pub fn encode(&self) -> Vec<u8> {
        let header = [MARK.as_slice(), &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(
            &(&self.target, &self.readers, &self.graph, self.saw_every_row, &self.members),
            header,
        )
        .expect("every part of a model has a known length");
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (version, body) = checked_body(bytes)?;
        let ((target, readers, graph, saw_every_row), rest) =
            postcard::take_from_bytes(body).or_fail(Code::Corrupt, "the model is damaged")?;
        let (members, rest) = match version {
            1 => (Vec::new(), rest),
            _ => postcard::take_from_bytes(rest).or_fail(Code::Corrupt, "the model is damaged")?,
        };
        let model = Self { target, readers, graph, members, saw_every_row };
        let link_is_sound = match &model.target.link {
            Link::Linear { center, scale } => center.is_finite() && scale.is_finite(),
            Link::Logistic(_) | Link::Softmax(_) => model.classes().len() >= 2,
        };
        let fits = model.graph.width(model.readers.width()) == Some(model.target.outputs());
        if !(rest.is_empty() && link_is_sound && fits) {
            return Err(Error::corrupt("the model is damaged: its parts do not fit together"));
        }
        Ok(model)
    }
}

fn checked_body(bytes: &[u8]) -> Result<(u32, &[u8])> {
    let Some((version, rest)) = bytes.strip_prefix(MARK).and_then(|rest| rest.split_first_chunk()) else {
        return Err(Error::invalid("this is not a graven model").hint("`graven fit` makes one"));
    };
    let version = u32::from_le_bytes(*version);
    if version > VERSION {
        let message =
            format!("the model has format version {version}, and this graven reads up to {VERSION}");
        return Err(Error::invalid(message).hint("upgrade graven"));
    }
    match rest.split_last_chunk::<{ blake3::OUT_LEN }>() {
        Some((body, sum)) if blake3::hash(&bytes[..bytes.len() - sum.len()]) == *sum => Ok((version, body)),
        _ => Err(Error::corrupt("the model is damaged: its checksum does not match").hint("fetch it again")),
    }
}
