//! What a failed request means. An answer's body is never shown, since Amazon's repeat the session token.

use std::error::Error as _;
use std::iter::successors;

use graven_values::Error;
use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};

use crate::blobs::missing;

pub(super) enum Fault {
    Missing,
    Exists,
    /// The range starts past the object's end.
    OutOfRange,
    /// The service does not know a header, such as a put's condition.
    Unsupported,
    /// Trying again may help.
    Away(String),
    Refused(String, String),
}

const CHECK_ENDPOINT: &str = "check AWS_ENDPOINT_URL, and that the S3 service runs there";
const CHECK_KEYS: &str = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and that they \
                          may list the bucket and get, put and delete its objects";

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::NotImplemented { .. } => return Self::Unsupported,
            object_store::Error::Precondition { .. } | object_store::Error::NotModified { .. } => {
                return Self::Exists;
            }
            _ => {}
        }
        let causes = || successors(error.source(), |cause| (*cause).source());
        let root = causes().last().map_or_else(|| error.to_string(), ToString::to_string);
        if let Some(transport) = causes().find_map(|cause| cause.downcast_ref::<HttpError>()) {
            return match transport.kind() {
                HttpErrorKind::InvalidRequest => Self::Refused(root, CHECK_ENDPOINT.into()),
                // rustls's error is hidden inside an `io::Error`, which gives only its text.
                _ if root.contains("invalid peer certificate") => {
                    Self::Refused(root, "if a private authority signed it, set AWS_CA_BUNDLE".into())
                }
                _ => Self::Away(root),
            };
        }
        match causes().find_map(|cause| cause.downcast_ref::<RetryError>()) {
            // Only a redirect with no target has neither a status nor a fault of transport.
            Some(answer) => Self::answered(
                answer.status().map_or(301, |status| status.as_u16()),
                answer.body().unwrap_or_default(),
            ),
            None => Self::Refused(root, CHECK_ENDPOINT.into()),
        }
    }
}

impl Fault {
    fn answered(status: u16, body: &str) -> Self {
        let code = word(body, "Code");
        let answer =
            format!("the service answered {status} {}", code.unwrap_or_default()).trim_end().to_owned();
        let refused = |what: &str, hint: &str| Self::Refused(format!("{what} ({answer})"), hint.to_owned());
        match (status, code.unwrap_or_default()) {
            (_, "NoSuchBucket") => {
                refused("the bucket does not exist", "create it, or check its name in GRAVEN_BLOBS_URL")
            }
            (301 | 307, _) | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException") => {
                let region = word(body, "Region").unwrap_or("the bucket's region");
                refused("the bucket is in another region", &format!("set AWS_REGION to {region}"))
            }
            (_, "RequestTimeTooSkewed") => refused("the clocks differ", "set this machine's clock"),
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => refused("access is refused", CHECK_KEYS),
            (404, _) => Self::Missing,
            (304 | 412, _) => Self::Exists,
            (416, _) => Self::OutOfRange,
            (501, _) => Self::Unsupported,
            (507, _) => refused("the service is full", "free some space there"),
            (408 | 409 | 429 | 500.., _) | (_, "RequestTimeout") => Self::Away(answer),
            _ => Self::Refused(answer, CHECK_ENDPOINT.into()),
        }
    }

    pub fn explain(self, doing: &str) -> Error {
        let (cause, hint) = match self {
            Self::Missing => return missing(doing),
            Self::Exists => return Error::conflict(format!("{doing}: it exists")),
            Self::OutOfRange | Self::Unsupported => {
                ("the service does not support the request".to_owned(), CHECK_ENDPOINT.to_owned())
            }
            Self::Away(cause) => (cause, CHECK_ENDPOINT.to_owned()),
            Self::Refused(cause, hint) => (cause, hint),
        };
        Error::unavailable(format!("{doing}: {cause}")).hint(hint)
    }
}

/// The text of an XML element, if it is one short word.
fn word<'a>(body: &'a str, element: &str) -> Option<&'a str> {
    let (text, _) = body.split_once(&format!("<{element}>"))?.1.split_once('<')?;
    let is_word = text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    (is_word && (1..=64).contains(&text.len())).then_some(text)
}
