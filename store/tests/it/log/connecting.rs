//! Opening a log, and what happens when its database is wrong, away or lost.

use std::net::TcpListener;
use std::sync::mpsc;

use graven_store::{Database, Log};
use graven_testbed::Postgres;
use graven_values::{Code, Error};

use super::account::*;
use super::site::Site;

contract!(a_newer_schema_is_refused);

/// The error of opening a database, which must have a hint and no password.
fn refusal(database: Database) -> Error {
    let error = Log::open(&database).err().expect("the log does not open");
    assert!(error.hint.is_some() && !format!("{error:?}").contains("sesame"), "{error:?}");
    error
}

fn hang_up_on_all(site: &Site) {
    site.run(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'graven'",
    );
}

fn a_newer_schema_is_refused(site: &Site) {
    drop(site.open());
    site.run(site.pick("PRAGMA user_version = 99", "INSERT INTO graven_schema VALUES (99)"));
    assert!(refusal(site.database.clone()).message.contains("newer graven: its schema is version 99"));
}

#[test]
fn a_path_that_holds_no_log_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (file, text) = (folder.path().join("table.csv"), "a,b\n".repeat(100));
    std::fs::write(&file, &text).unwrap();
    for path in [file.clone(), file.join("log.db"), folder.path().to_owned()] {
        assert!(refusal(Database::Sqlite(path.clone())).message.contains(path.to_str().unwrap()));
    }
    assert_eq!(std::fs::read_to_string(file).unwrap(), text);
}

#[test]
fn a_server_that_is_silent_or_hangs_up_is_unavailable() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let open = |options| refusal(Database::Postgres(format!("postgres://ada:sesame@{address}/log{options}")));
    let silent = open("?connect_timeout=1");
    assert_eq!(silent.message, format!("cannot use PostgreSQL at {address}: no answer in 1s"));
    std::thread::spawn(move || listener.incoming().take(2).for_each(drop));
    let rude = open("");
    assert_eq!([silent.code, rude.code], [Code::Unavailable; 2]);
}

#[test]
fn a_wrong_url_is_explained_without_its_password() {
    let site = Site::postgres();
    let (url, server) = (site.location(), site.location().split_once('@').unwrap().1);
    let open = |url: String| refusal(Database::Postgres(url));
    assert!(
        open(format!("postgres://graven:sesame@{server}")).message.contains("password authentication failed")
    );
    assert!(open(format!("{url}_typo")).hint.unwrap().contains("createdb"));
    assert!(open(format!("{url}?sslmode=require")).message.contains("does not support TLS"));
    for malformed in [
        format!("postgres://graven:open@sesame@{server}"),
        format!("postgres://{server}?password=open@sesame"),
        format!("postgres://{server}?password=open&sesame=1"),
        "postgres://graven:sesame/log".into(),
        "sesame".into(),
    ] {
        assert_eq!(open(malformed).code, Code::InvalidInput);
    }
}

#[test]
fn lost_connections_are_reopened() {
    let site = Site::postgres();
    let log = site.open();
    for events in 1..=3 {
        add(&log, "a", &[1]).unwrap();
        assert_sound(&log, events);
        hang_up_on_all(&site);
    }
}

#[test]
fn a_group_that_loses_its_connection_is_not_acknowledged() {
    let site = Site::postgres();
    let log = site.open();
    let ((entered, inside), (gate, closed)) = (mpsc::channel(), mpsc::channel());
    let pending = log.submit(keyed("ada", "k"), move |decision| {
        entered.send(adding("a", &[1])(decision)).unwrap();
        closed.recv().unwrap()
    });
    inside.recv().unwrap().unwrap();
    hang_up_on_all(&site);
    gate.send(Ok(())).unwrap();
    assert_eq!(pending.wait().unwrap_err().code, Code::Unavailable);
    assert_eq!(balance(&log, "a"), 0);
    log.append(keyed("ada", "k"), adding("a", &[1])).unwrap();
    assert_sound(&log, 1);
}

#[test]
fn tls_follows_sslmode() {
    let certify = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (own, folder) = (certify(), tempfile::tempdir().unwrap());
    let server = Postgres::start_with_tls(&own.cert.pem(), &own.signing_key.serialize_pem());
    let trusting = |name: &str, pem: String| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        format!("sslmode=verify-full&sslrootcert={}/{name}", folder.path().display())
    };
    let (right, wrong) = (trusting("own.pem", own.cert.pem()), trusting("other.pem", certify().cert.pem()));
    for (options, encrypted) in [("sslmode=disable", "f"), ("", "t"), ("sslmode=require", "t"), (&right, "t")]
    {
        let site = Site::at(server.database());
        let _log = Log::open(&Database::Postgres(format!("{}?{options}", site.location()))).unwrap();
        let ssl = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                   WHERE application_name = 'graven' AND datname = current_database()";
        assert_eq!(site.texts(ssl), [encrypted], "{options}");
    }
    let url = server.database();
    for options in ["sslmode=verify-full", "sslmode=verify-ca", &wrong] {
        assert!(refusal(Database::Postgres(format!("{url}?{options}"))).message.contains("certificate"));
    }
}
