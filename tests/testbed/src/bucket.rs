//! One test's prefix on the S3 server, and its objects as any other S3 client sees them.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, Result, RetryConfig};

pub(crate) const ACCESS_KEY: &str = "graven-tests";
const BUCKET: &str = "graven";

#[derive(Clone)]
pub struct Bucket {
    /// On 127.0.0.1.
    pub port: u16,
    secret: String,
    prefix: String,
}

impl Bucket {
    pub(crate) fn new(port: u16, secret: &str, prefix: String) -> Self {
        Self { port, secret: secret.to_owned(), prefix }
    }

    /// The value for `GRAVEN_BLOBS_URL`.
    pub fn url(&self) -> String {
        format!("s3://{BUCKET}/{}", self.prefix)
    }

    /// The endpoint and the keys.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port)),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.to_owned()),
            ("AWS_SECRET_ACCESS_KEY", self.secret.clone()),
        ]
    }

    /// Sorted, and without the prefix: `markers/log-id`, `packs/ID`.
    pub fn keys(&self) -> Vec<String> {
        let listed = self.ask(async |store| store.list(None).try_collect::<Vec<_>>().await);
        let mut keys: Vec<_> =
            listed.expect("S3 lists").iter().map(|object| object.location.to_string()).collect();
        keys.sort();
        keys
    }

    pub fn get(&self, key: &str) -> Vec<u8> {
        self.ask(async |store| store.get(&key.into()).await?.bytes().await).expect("S3 has it").into()
    }

    pub fn objects(&self) -> BTreeMap<String, Vec<u8>> {
        self.keys().into_iter().map(|key| (key.clone(), self.get(&key))).collect()
    }

    /// Overwrites what is there.
    pub fn put(&self, key: &str, bytes: &[u8]) {
        self.try_put(key, bytes).expect("S3 stores it");
    }

    pub(crate) fn try_put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.ask(async |store| store.put(&key.into(), bytes.to_vec().into()).await.map(drop))
    }

    fn ask<T>(&self, request: impl AsyncFnOnce(&dyn ObjectStore) -> Result<T>) -> Result<T> {
        graven_store::install_tls();
        let [(_, endpoint), (_, access_key), (_, secret)] = self.variables();
        let options =
            object_store::ClientOptions::new().with_allow_http(true).with_no_system_certificates(true);
        let store = AmazonS3Builder::new()
            .with_client_options(options.with_proxy_url(&endpoint).with_proxy_excludes("127.0.0.1"))
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_endpoint(endpoint)
            .with_access_key_id(access_key)
            .with_secret_access_key(secret)
            .with_bucket_name(BUCKET)
            .build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        runtime.block_on(request(&PrefixStore::new(store, self.prefix.as_str())))
    }
}
