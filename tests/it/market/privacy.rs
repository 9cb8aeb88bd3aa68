//! An owner, a user and a market in three homes.

use std::collections::BTreeSet;

use graven_domain::market::Packed;
use graven_sketches::Sketch;
use graven_values::Layout;
use serde_json::Value;

use super::proxy::{Message, Proxy, uploaded_blocks};
use super::{Sales, id, models, predictions, publish};
use crate::home::Home;
use crate::server::Server;

const RARE: &str = "lighthouse";
const FREQUENT: &str = "terrace";
const OUTLIER: [f64; 3] = [987.65432, 876.54321, 765.43219];

fn guest(server: &Server, url: &str, name: &str) -> Home {
    let token = server.user(name, "market").env["GRAVEN_TOKEN"].clone();
    Home::new().with("GRAVEN_MARKET_URL", url).with("GRAVEN_MARKET_TOKEN", token)
}

/// With a few dear rows of a rare kind, which a tree would single out, and a far outlier.
fn private(sales: Sales) -> String {
    let rare =
        (0..4).map(|row| format!("{}.12345,2{row}.54321,{RARE},{}.13579\n", 50.0 + sales.place, 190 + row));
    let [area, age, price] = OUTLIER;
    format!("{}{}{area},{age},cottage,{}\n", sales.csv(), rare.collect::<String>(), price / 7.0)
}

/// All that can be read from the traffic.
#[derive(Default)]
struct Decoded {
    plain: Vec<Vec<u8>>,
    sketches: Vec<Value>,
    /// Those that went to the market. A search also fetches members' own.
    sent_sketches: Vec<Value>,
    blocks: Vec<Vec<u8>>,
}

impl Decoded {
    fn of(messages: &[Message], layout: &Layout) -> Self {
        let mut decoded = Self { blocks: uploaded_blocks(messages), ..Self::default() };
        for Message { head, body } in messages {
            decoded.plain.extend([head.clone().into(), body.clone()]);
            match serde_json::from_slice(body) {
                Ok(json) => {
                    let before = decoded.sketches.len();
                    decoded.unpack(&json, layout);
                    if !head.starts_with("HTTP/") {
                        decoded.sent_sketches.extend_from_slice(&decoded.sketches[before..]);
                    }
                }
                Err(_) => assert!(
                    body.is_empty() || head.starts_with("PUT /packs/") || head.starts_with("HTTP/"),
                    "{head}"
                ),
            }
        }
        decoded
    }

    fn unpack(&mut self, json: &Value, layout: &Layout) {
        match json {
            Value::Array(items) => items.iter().for_each(|item| self.unpack(item, layout)),
            Value::Object(fields) => fields.values().for_each(|field| self.unpack(field, layout)),
            Value::String(text) => {
                let Ok(Packed(bytes)) = text.parse() else { return };
                self.sketches.extend(Sketch::decode(&bytes, layout).map(|sketch| sketch.to_json(layout)));
                self.plain.push(bytes);
            }
            _ => {}
        }
    }

    fn has(&self, wanted: &[u8]) -> bool {
        let sketches: Vec<Vec<u8>> = self.sketches.iter().map(|sketch| sketch.to_string().into()).collect();
        [&self.plain, &self.blocks, &sketches].into_iter().any(|all| holds(all, wanted))
    }

    /// No row has two of its numbers in the traffic, as text or as floats, and no point is a row.
    fn assert_hides(&self, table: &str) {
        assert!(!self.has(RARE.as_bytes()));
        let all = [&self.plain[..], &self.blocks].concat().concat();
        let pieces: BTreeSet<&[u8]> = [4, 8, 9].into_iter().flat_map(|size| all.windows(size)).collect();
        let sent = |cell: &&&str| {
            let Ok(value) = cell.parse::<f64>() else { return false };
            let forms = [cell.as_bytes(), &value.to_le_bytes(), &(value as f32).to_le_bytes()];
            forms.iter().any(|form| pieces.contains(form))
        };
        let points: Vec<_> = self.sketches.iter().flat_map(points).collect();
        for line in table.lines().skip(1) {
            let cells: Vec<_> = line.split(',').collect();
            assert!(cells.iter().filter(sent).count() < 2, "{line}");
            let row: [f64; 2] = [cells[1], cells[0]].map(|cell| cell.parse().unwrap());
            assert!(points.iter().all(|point| (point[0] - row[0]).hypot(point[1] - row[1]) > 1e-4), "{line}");
        }
        assert!(!OUTLIER[..2].iter().any(|value| sent(&&value.to_string().as_str())));
    }
}

fn holds(all: &[Vec<u8>], wanted: &[u8]) -> bool {
    all.iter().any(|bytes| bytes.windows(wanted.len()).any(|part| part == wanted))
}

/// The age and the area of each.
fn points(sketch: &Value) -> Vec<[f64; 2]> {
    let means = |at: usize| {
        sketch["features"][at]["means"].as_array().unwrap().iter().map(|mean| mean.as_f64().unwrap())
    };
    means(0).zip(means(1)).map(|(age, area)| [age, area]).collect()
}

#[test]
fn no_row_and_no_rare_value_crosses_to_the_market() {
    let server = Server::start(Home::new());
    let proxy = Proxy::before(&server.url);
    let (owner, user) = (guest(&server, &proxy.url, "owner"), guest(&server, &proxy.url, "user"));
    let (theirs, mine) = (private(Sales::at(0)), private(Sales::at(0).newcomer(200)));
    publish(&owner, "homes", &theirs, "");
    let layout = serde_json::from_value(server.home.list("market islands")[0]["layout"].clone()).unwrap();
    let published = Decoded::of(&proxy.take(), &layout);
    published.assert_hides(&theirs);
    // The same decoding does find what may be told.
    assert!(holds(&published.blocks, FREQUENT.as_bytes()));
    assert!(published.sketches[0].to_string().contains(FREQUENT));

    user.write("mine.csv", mine.replace(FREQUENT, "bungalow"));
    assert_eq!(models(&user.json("market search --data mine.csv")), ["homes@1"]);
    let traffic = proxy.take();
    let mut requests = traffic.iter().filter(|message| !message.head.starts_with("HTTP/"));
    assert!(requests.all(|sent| {
        !["area", "price", "mine", "skill"]
            .iter()
            .any(|word| holds(std::slice::from_ref(&sent.body), word.as_bytes()))
    }));
    let tested = Decoded::of(&traffic, &layout);
    tested.assert_hides(&mine);
    assert!(tested.sent_sketches.is_empty() && !tested.has(b"bungalow"));

    let shown = user.json("market spec --data mine.csv");
    let found = user.json("market search --data mine.csv --share-spec");
    let shared = Decoded::of(&proxy.take(), &layout);
    shared.assert_hides(&mine);
    assert!(shared.has(b"bungalow"));
    assert_eq!(shared.sent_sketches, [shown], "`market spec` shows what is sent");

    let reused = user.json(&format!("market reuse {} --data mine.csv", id(&found["results"][0])));
    assert_eq!(predictions(&user, &reused["model"], "mine.csv").len(), 205);
    let reusing = Decoded::of(&proxy.take(), &layout);
    assert!(reusing.blocks.is_empty() && !reusing.has(b"bungalow"));
    assert!(server.home.list("model list").is_empty() && server.home.list("data list").is_empty());
}

#[test]
fn a_market_token_reaches_learnwares_and_nothing_else() {
    let server = Server::start(Home::new());
    server.home.fit("");
    let private = server.home.stored_packs();
    let (owner, other) = (guest(&server, &server.url, "owner"), guest(&server, &server.url, "other"));
    let offer = publish(&owner, "homes", &Sales::at(0).csv(), "");
    assert_eq!(models(&other.json("market search")), ["homes@1"]);
    other.json(&format!("market get {} fetched", id(&offer)));

    let token = &other.env["GRAVEN_MARKET_TOKEN"];
    let direct = Home::new().with("GRAVEN_URL", &server.url).with("GRAVEN_TOKEN", token);
    let island = offer["island"].as_str().unwrap();
    for line in [
        "model list",
        "model show penguins",
        "predict penguins penguins.csv",
        "data list",
        "data log penguins",
        "run list",
        "study list",
        "space list",
        "pipeline list",
        "audit log",
        "audit verify",
        "token list",
        "market publish penguins --data penguins.csv",
        "market tags add birds --parent biology",
        &format!("market islands {island} --require 'skill > 0.5'"),
        &format!("market withdraw {}", id(&offer)),
    ] {
        assert_eq!(
            direct.run(&format!("--json {line}")).exited(2).json()["error"]["code"],
            "FORBIDDEN",
            "{line}"
        );
    }
    let market = graven_client::Client::remote(&server.url, Some(token)).unwrap();
    for pack in server.home.stored_packs().keys() {
        let read = graven_blocks::Packs::read(&market, pack.parse().unwrap(), 0..8);
        assert_eq!(read.is_err(), private.contains_key(pack), "{pack}");
    }
    owner.json(&format!("market withdraw {}", id(&offer)));
}
