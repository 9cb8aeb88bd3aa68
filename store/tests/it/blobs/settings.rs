//! Settings are judged when the store is opened. No test here makes a request, so none connects.

use graven_values::Code;

use super::open_with;

const KEYS: [(&str, &str); 3] = [
    ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
    ("AWS_ACCESS_KEY_ID", "id"),
    ("AWS_SECRET_ACCESS_KEY", "hush"),
];

#[track_caller]
fn refusal(url: &str, variables: &[(&str, &str)]) -> String {
    let error = open_with(url, variables).unwrap_err();
    assert!(error.code == Code::InvalidInput && error.hint.is_some(), "{error:?}");
    assert!(!format!("{error:?}").contains("hush"), "{error:?}");
    error.message
}

#[test]
fn missing_keys_are_refused_and_no_role_is_assumed() {
    for variables in [&[][..], &[KEYS[2]], &[("AWS_ACCESS_KEY_ID", " ")], &[("AWS_ROLE_ARN", "half")]] {
        assert!(refusal("s3://bucket", variables).contains("AWS_ACCESS_KEY_ID is not set"));
    }
    assert!(refusal("s3://bucket", &KEYS[..2]).contains("AWS_SECRET_ACCESS_KEY is not set"));
}

#[test]
fn a_role_that_the_user_names_stands_in_for_keys() {
    let instance = [("GRAVEN_S3_CREDENTIALS", "instance"), ("AWS_METADATA_ENDPOINT", KEYS[0].1)];
    let web = [("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), ("AWS_ROLE_ARN", "role")];
    for role in [instance, web] {
        open_with("s3://bucket", &[KEYS[0], ("AWS_ENDPOINT_URL_STS", KEYS[0].1), role[0], role[1]]).unwrap();
    }
}

#[test]
fn a_bad_value_is_named_and_not_repeated() {
    for url in [
        "s3://",
        "s3:///a",
        "s3://id:hush@bucket",
        "s3://host:9000/bucket",
        "s3://b/../a",
        "s3://b/a?key=hush",
    ] {
        assert!(refusal(url, &KEYS).contains("URL is not valid"), "{url}");
    }
    for (name, value) in [
        ("AWS_ENDPOINT_URL", "localhost:9000"),
        ("AWS_ENDPOINT_URL", "http://id:hush@127.0.0.1"),
        ("AWS_SESSION_TOKEN", "hush\nhush"),
        ("AWS_REGION", "eu/west"),
        ("AWS_CA_BUNDLE", "/no/such/file"),
    ] {
        let secure = ("AWS_ENDPOINT_URL", "https://127.0.0.1:1");
        assert!(refusal("s3://bucket", &[&KEYS[..], &[secure, (name, value)]].concat()).contains(name));
    }
}
