//! From a URL and the environment to a client's settings. Nothing here connects anywhere, and no
//! message repeats a value that could hold a secret.

use std::collections::BTreeMap;
use std::net::IpAddr;

use graven_values::{Code, Error, OrFail, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path as Key;
use object_store::{Certificate, ClientConfigKey, ClientOptions, RetryConfig};
use reqwest::Url;

/// Without it `object_store` would ask the metadata address of any machine that lacks keys.
const CREDENTIALS: &str = "GRAVEN_S3_CREDENTIALS";

pub(super) struct Settings {
    pub builder: AmazonS3Builder,
    pub prefix: Key,
    /// The URL, and the endpoint if there is one.
    pub place: String,
}

impl Settings {
    pub fn new(url: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let (bucket, prefix) = locate(url)?;
        let trimmed = variables.into_iter().map(|(name, value)| (name, value.trim().to_owned()));
        let variables: BTreeMap<_, _> = trimmed.filter(|(_, value)| !value.is_empty()).collect();
        let bundle = variables.get("AWS_CA_BUNDLE").map_or(Ok(vec![]), |path| certificates(path))?;
        let options = bundle.into_iter().fold(ClientOptions::new(), ClientOptions::with_root_certificate);
        // Time limits and retries are the link's: they depend on a request's size and on what came before.
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options.with_timeout_disabled())
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("AWS_")) {
            if let Ok(setting) = name.to_ascii_lowercase().parse() {
                builder = builder.with_config(setting, value);
            }
        }
        check_headers(&builder)?;
        let has_keys = has_keys(&builder, variables.get(CREDENTIALS))?;
        let mut place = format!("s3://{bucket}/{prefix}").trim_end_matches('/').to_owned();
        if let Some(endpoint) = endpoint(&builder)? {
            place = format!("{place} on {}", endpoint.as_str().trim_end_matches('/'));
            builder = aim(builder, &endpoint, has_keys);
        }
        // A bulk delete of one object is no faster, and not every service has it.
        Ok(Self { builder: builder.with_bucket_name(bucket).with_disable_bulk_delete(true), prefix, place })
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}

fn locate(url: &str) -> Result<(&str, Key)> {
    let parts = || {
        let rest = url.trim().strip_prefix("s3://").filter(|rest| !rest.contains('?'))?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        Some((Some(bucket).filter(|bucket| is_name(bucket))?, Key::parse(prefix).ok()?))
    };
    parts().ok_or_else(|| {
        Error::invalid("the blob store's URL is not valid").hint(
            "write it as s3://BUCKET/PREFIX; the server goes in AWS_ENDPOINT_URL, and the keys in \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        )
    })
}

/// These are written into each request's headers, and the region into Amazon's host name.
fn check_headers(builder: &AmazonS3Builder) -> Result<()> {
    let is_text: fn(&str) -> bool = |text| text.chars().all(|letter| letter.is_ascii_graphic());
    let checks = [
        (Setting::AccessKeyId, "AWS_ACCESS_KEY_ID", is_text),
        (Setting::Token, "AWS_SESSION_TOKEN", is_text),
        (Setting::Region, "AWS_REGION", is_name),
    ];
    for (setting, name, is_valid) in checks {
        if builder.get_config_value(&setting).is_some_and(|value| !is_valid(&value)) {
            return Err(Error::invalid(format!("{name} has a character that it cannot have"))
                .hint("look for a space, a line break or a quotation mark that was pasted with it"));
        }
    }
    Ok(())
}

/// False if a role is to give the credentials. The sources are in the order that `object_store` tries.
fn has_keys(builder: &AmazonS3Builder, choice: Option<&String>) -> Result<bool> {
    let has = |setting| builder.get_config_value(&setting).is_some();
    let unset = |name| {
        Error::invalid(format!("the blob store is on S3, but {name} is not set")).hint(format!(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (~/.aws is not read), or \
             {CREDENTIALS}=instance for an EC2 machine's role"
        ))
    };
    let has_role = (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri) && has(Setting::ContainerAuthorizationTokenFile));
    match (has(Setting::AccessKeyId), has(Setting::SecretAccessKey)) {
        (true, true) => Ok(true),
        (true, false) => Err(unset("AWS_SECRET_ACCESS_KEY")),
        (false, false) if has_role || choice.is_some_and(|choice| choice == "instance") => Ok(false),
        (false, _) => Err(unset("AWS_ACCESS_KEY_ID")),
    }
}

fn certificates(path: &str) -> Result<Vec<Certificate>> {
    let doing = format!("cannot read AWS_CA_BUNDLE, {path}");
    let pem = std::fs::read(path).or_fail(Code::InvalidInput, &doing);
    pem.and_then(|pem| Certificate::from_pem_bundle(&pem).or_fail(Code::InvalidInput, &doing))
        .map_err(|error| error.hint("name a PEM file of certificates, or unset it"))
}

fn endpoint(builder: &AmazonS3Builder) -> Result<Option<Url>> {
    let text =
        builder.get_config_value(&Setting::S3Endpoint).or(builder.get_config_value(&Setting::Endpoint));
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    let invalid = || {
        Error::invalid("AWS_ENDPOINT_URL is not valid")
            .hint("write it as https://HOST:PORT or http://HOST:PORT, with no user or password")
    };
    text.map(|text| Url::parse(&text).ok().filter(is_plain).ok_or_else(invalid)).transpose()
}

/// With keys, the endpoint is the only host that is ever asked.
fn aim(builder: AmazonS3Builder, endpoint: &Url, has_keys: bool) -> AmazonS3Builder {
    let is_http = endpoint.scheme() == "http";
    let mut builder = builder.with_config(Setting::S3Endpoint, endpoint.as_str()).with_allow_http(is_http);
    if has_keys && is_http {
        // Spares every command the loading of the system's certificates.
        builder = builder.with_config(Setting::Client(ClientConfigKey::NoSystemCertificates), "true");
    }
    let host = endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if has_keys && (host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())) {
        // A proxy cannot reach this machine's loopback. Naming one that is never used turns HTTP_PROXY off.
        builder = builder.with_proxy_url(endpoint.as_str()).with_proxy_excludes(host);
    }
    builder
}
