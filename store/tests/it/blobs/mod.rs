mod answers;
mod contract;
mod folder;
mod s3;
mod settings;

use graven_store::Blobs;
use graven_testbed::Bucket;
use graven_values::Result;

/// A later value of a variable replaces an earlier one.
fn open_with(url: &str, variables: &[(&str, &str)]) -> Result<Blobs> {
    Blobs::s3(url, variables.iter().map(|(name, value)| (name.to_string(), value.to_string())))
}

fn open_bucket(url: &str, bucket: &Bucket, more: &[(&str, &str)]) -> Blobs {
    let variables = bucket.variables();
    let variables = variables.each_ref().map(|(name, value)| (*name, value.as_str()));
    open_with(url, &[&variables, more].concat()).unwrap()
}
