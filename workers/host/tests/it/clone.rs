use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use graven_domain::job::Code;
use graven_host::Checkout;
use graven_values::Result;
use tempfile::tempdir;

use crate::fixture::*;

fn clone(url: &str, reference: Option<&str>) -> Result<Checkout> {
    Checkout::open(&Code::Git { url: url.to_owned(), reference: reference.map(str::to_owned) })
}

#[test]
fn a_branch_tag_or_commit_is_cloned_into_a_folder_that_goes_with_it() {
    let origin = tempdir().unwrap();
    let first = commit(origin.path(), &[("a.py", "first")]);
    for command in ["tag v1", "branch team/old", "branch cafe"] {
        git(origin.path(), command);
    }
    let second = commit(origin.path(), &[("a.py", "second")]);
    let url = format!("file://{}", origin.path().display());
    let old = ["v1", "refs/tags/v1", "team/old", "cafe", &first, &first[..8]]
        .map(|name| (Some(name), "first", &first));
    let new = [None, Some("main"), Some("HEAD")].map(|name| (name, "second", &second));
    for (reference, content, id) in old.into_iter().chain(new) {
        let mut checkout = clone(&url, reference).unwrap();
        let folder = checkout.folder().to_owned();
        assert_eq!(fs::read_to_string(folder.join("a.py")).unwrap(), content);
        let survey = checkout.survey().unwrap().unwrap();
        assert_eq!((survey.commit.as_ref(), survey.edited, survey.files.len()), (Some(id), false, 1));
        drop(checkout);
        assert!(!folder.exists());
    }
    for missing in ["mian", "deadbeef"] {
        let error = clone(&url, Some(missing)).err().unwrap();
        assert!(error.message.contains(missing), "{error}");
    }
}

#[test]
fn a_url_or_ref_is_never_an_option_or_a_command() {
    let origin = tempdir().unwrap();
    commit(origin.path(), &[("a.py", "1")]);
    let mark = origin.path().join("mark");
    let option = format!("--upload-pack=touch {}", mark.display());
    assert!(clone(&option, None).err().unwrap().message.contains("does not exist"));
    assert!(clone(&format!("ext::touch {}", mark.display()), None).is_err());
    for reference in [option.clone(), format!("refs/heads/{option}")] {
        assert!(clone(origin.path().to_str().unwrap(), Some(&reference)).is_err());
    }
    assert!(!mark.exists());
}

#[test]
fn a_refused_login_asks_for_nothing_and_shows_no_secret() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(|line| line.ok()).find(String::is_empty);
            let _ =
                stream.write_all(b"HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nConnection: close\r\n\r\n");
        }
    });
    for credentials in ["", "user:s3cret@", "s3cret@", "user:s3cret%21@"] {
        let error = clone(&format!("http://{credentials}{host}/code.git"), None).err().unwrap();
        assert!(error.message.contains(&format!("{host}/code.git")), "{error}");
        assert!(!format!("{error:?}").contains("s3cret"), "{error}");
    }
}
