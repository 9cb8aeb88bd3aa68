//! Which addresses a webhook may reach. Only loopback is ever put in a URL.

use graven_app::webhook::Reach;

use super::receiver::Receiver;
use super::{add, allowing, column, deliveries, make};
use crate::home::Home;
use crate::server::Server;

#[test]
fn only_public_and_allowed_addresses_pass() {
    let passes = |ranges: &str, address: &str| {
        ranges.parse::<Reach>().unwrap().check(address.parse().unwrap()).is_ok()
    };
    let refused = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 \
        192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:8.8.8.8 \
        ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2002:a00:1:: 2600::5efe:10.0.0.1 fc00::1 fd00::1 \
        fe80::1 fec0::1 ff02::1";
    for address in refused.split_whitespace() {
        assert!(!passes("", address) && passes("0.0.0.0/0, ::/0", address), "{address}");
    }
    for address in
        ["8.8.8.8", "100.63.255.255", "100.128.0.0", "172.15.255.255", "172.32.0.0", "2001:4860::1"]
    {
        assert!(passes("", address), "{address}");
    }
    assert!(passes("10.1.0.0/16,::1", "10.1.2.3") && passes("10.1.0.0/16,::1", "::1"));
    assert!(!passes("10.1.0.0/16", "10.2.0.1"));
    assert!("10.0.0.0/33".parse::<Reach>().is_err());
}

#[test]
fn loopback_is_refused_by_name_and_as_an_address() {
    let (server, receiver) = (Server::start(Home::new()), Receiver::start());
    let admin = server.user("ada", "admin");
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let refusal = admin.refusal(&format!("webhook add 'http://{host}:{}'", receiver.port), 2);
        assert!(refusal.contains("GRAVEN_WEBHOOK_ALLOW"), "{refusal}");
    }
    let on_home = server.home.run(&format!("--json webhook add {}", receiver.url())).exited(0);
    assert!(on_home.err.contains("GRAVEN_WEBHOOK_ALLOW=127.0.0.1/32"), "{}", on_home.err);
    let (by_name, _) = add(&admin, &format!("http://localhost:{}", receiver.port));
    make(&admin, &["a"]);
    for id in [on_home.json()["id"].as_str().unwrap(), &by_name] {
        let attempt = &deliveries(&admin, id, 1)[0];
        assert!(attempt["error"].as_str().unwrap().contains("loopback"), "{attempt}");
        assert!(attempt["hint"].as_str().unwrap().contains("GRAVEN_WEBHOOK_ALLOW="), "{attempt}");
    }
    assert!(receiver.requests().is_empty());
}

#[test]
fn neither_a_redirect_nor_a_proxy_is_followed() {
    let [receiver, elsewhere] = [(); 2].map(|()| Receiver::start());
    let home =
        allowing(Home::new(), "10ms").with("http_proxy", elsewhere.url()).with("HTTP_PROXY", elsewhere.url());
    let server = Server::start(home.with("no_proxy", "").with("NO_PROXY", ""));
    receiver.always(&format!("307 Moved\r\nlocation: {}", elsewhere.url()));
    let (id, _) = add(&server.home, &receiver.url());
    make(&server.home, &["a"]);
    assert_eq!(column(&deliveries(&server.home, &id, 2), "/status"), [307, 307]);
    assert!(elsewhere.requests().is_empty());
}
