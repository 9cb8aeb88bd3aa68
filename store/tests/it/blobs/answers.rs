//! Answers that the real service cannot be made to give, from a server that follows a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use graven_blocks::{Bytes, Packs};
use graven_store::Blobs;
use graven_values::{Code, PackId};
use rustls::crypto::CryptoProvider;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

fn open(endpoint: &str, more: &[(&str, &str)]) -> Blobs {
    let keys =
        [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hush"), ("AWS_SESSION_TOKEN", "hush")];
    super::open_with("s3://bucket", &[&keys, more, &[("AWS_ENDPOINT_URL", endpoint)]].concat()).unwrap()
}

/// Returns the request's head, in lower case. An empty `status` hangs up, and any may go on with headers.
fn answer(stream: impl Read + Write, (status, body): (&str, &str)) -> std::io::Result<String> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    if !status.is_empty() {
        let fixed = "Connection: close\r\nETag: \"1\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT";
        write!(
            stream.get_mut(),
            "HTTP/1.1 {status}\r\n{fixed}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )?;
    }
    Ok(head)
}

fn listen() -> (String, impl Fn() -> TcpStream + Send) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (listener.local_addr().unwrap().to_string(), move || listener.accept().unwrap().0)
}

fn scripted(script: &[(&'static str, &'static str)]) -> (Blobs, JoinHandle<Vec<String>>) {
    let ((address, accept), script) = (listen(), script.to_vec());
    let server =
        thread::spawn(move || script.into_iter().map(|next| answer(accept(), next).unwrap()).collect());
    (open(&format!("http://{address}"), &[]), server)
}

#[test]
fn a_refusal_is_explained_at_once_and_its_body_is_not_shown() {
    let region = "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>";
    for (status, body, expected) in [
        ("301 Moved", "", "set AWS_REGION"),
        ("400 Bad", region, "set AWS_REGION to eu-west-1"),
        ("400 Bad", "<Error><Code>ExpiredToken</Code><Token-0>hush</Token-0></Error>", "AWS_SESSION_TOKEN"),
        ("403 No", "<Error><Code>RequestTimeTooSkewed</Code></Error>", "clock"),
        ("405 No", "<html>hush</html>", "check AWS_ENDPOINT_URL"),
    ] {
        let told = format!("{:?}", scripted(&[(status, body)]).0.marker("log").unwrap_err());
        assert!(told.contains(expected) && !told.contains("hush"), "{told}");
    }
}

#[test]
fn a_put_whose_answer_is_lost_is_repeated_and_finds_its_own_bytes() {
    let script = [("404 No", ""), ("503 Busy", ""), ("", ""), ("412 Taken", ""), ("200 OK", "abc")];
    let (blobs, server) = scripted(&script);
    blobs.put(PackId::random(), Bytes::from("abc")).unwrap();
    let is_conditional = |head: &String| head.starts_with("put") && head.contains("if-none-match: *");
    assert!(server.join().unwrap()[1..4].iter().all(is_conditional));
}

#[test]
fn a_service_is_waited_for_only_once_it_has_answered() {
    let away = [("503 Busy", ""); 7];
    let (blobs, _) = scripted(&[&[("404 No", "")], &away[..], &[("200 OK", "1")]].concat());
    assert_eq!((blobs.marker("log").unwrap(), blobs.marker("log").unwrap()), (None, Some("1".into())));
    let (blobs, _) = scripted(&[&away[..], &[("200 OK", "1")]].concat());
    assert!(blobs.marker("log").unwrap_err().message.contains("answered 503"));
}

#[test]
fn a_service_that_refuses_the_condition_gets_a_plain_put() {
    let (blobs, server) = scripted(&[("404 No", ""), ("501 Unknown", ""), ("200 OK", "")]);
    blobs.put(PackId::random(), Bytes::from("abc")).unwrap();
    assert!(!server.join().unwrap()[2].contains("if-none-match"));
}

#[test]
fn a_packs_size_and_index_take_one_request() {
    let ((blobs, server), id) =
        (scripted(&[("206 Part\r\nContent-Range: bytes 0-5/6", "abcdef")]), PackId::random());
    assert_eq!(blobs.size(id).unwrap(), 6);
    server.join().unwrap();
    assert_eq!(blobs.read(id, 2..6).unwrap(), "cdef");
}

#[test]
fn a_claim_is_waited_for_unless_its_maker_is_long_dead() {
    let (address, accept) = listen();
    let server = thread::spawn(move || {
        let next = |reply: (&str, &str)| answer(accept(), reply).unwrap();
        ["00:59:59", "00:00:00"].map(|other| {
            next(("404 No", ""));
next(("404 No", ""));
            let ours = next(("200 OK", "")).split(' ').nth(1).unwrap().replace("/bucket/", "");
            let claims = [("claims/markers/log/1", other), (&ours, "01:00:00")].map(|(key, time)| {
                format!("<Contents><Key>{key}</Key><Size>0</Size><LastModified>2026-01-01T{time}Z</LastModified></Contents>")
            });
            next(("200 OK", &format!("<ListBucketResult>{}</ListBucketResult>", claims.concat())));
            let after = next(("404 No", ""));
            if after.starts_with("head") {
                next(("200 OK", ""));
next(("200 OK", ""));
            }
            after
        })
    });
    assert_eq!(open(&format!("http://{address}"), &[]).mark_once("log", "1").unwrap(), "1");
    let [beside_live, beside_dead] = server.join().unwrap();
    assert!(
        beside_live.starts_with("delete /bucket/claims/")
            && beside_dead.starts_with("head /bucket/markers/log")
    );
}

#[test]
fn a_private_certificate_is_trusted_only_through_the_bundle() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, made.cert.pem()).unwrap();
    graven_store::install_tls();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key);
    let ((address, accept), config) = (listen(), Arc::new(config.unwrap()));
    thread::spawn(move || {
        let secure = || StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), accept());
        while answer(secure(), ("200 OK", "1")).is_err() {}
    });
    let endpoint = format!("https://{address}");
    let error = open(&endpoint, &[]).marker("log").unwrap_err();
    assert!(
        error.code == Code::Unavailable && error.hint.as_ref().unwrap().contains("AWS_CA_BUNDLE"),
        "{error:?}"
    );
    let trusting = open(&endpoint, &[("AWS_CA_BUNDLE", bundle.path().to_str().unwrap())]);
    assert_eq!(trusting.marker("log").unwrap().unwrap(), "1");
}
