use std::time::Duration;
use std::{fs, thread};

use graven_host::Ended;
use graven_values::Real;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::*;

fn printing(bytes: impl AsRef<[u8]>) -> Ended {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    run(&format!("cat '{}'", file.path().display()))
}

#[test]
fn a_report_is_found_however_it_is_printed() {
    for output in [
        "graven: step=3 loss=0.31 val/acc@1=2\n",
        "graven: step=3 loss=0.31 val/acc@1=2",
        "\u{feff}  Graven:loss = 0.31, val/acc@1 =2, Step= 3,\r\n",
        "GRAVEN:\tstep=3;loss=0.31 |\u{a0}val/acc@1=2\r",
        " 50%|█████     | 5/10\rgraven: step=3.0 loss=0.31,val/acc@1=2\n",
        " 50%|█████     | 5/10 [00:01<00:01]graven: step=3 loss=0.31 val/acc@1=2\n",
        "\x1b[2K\x1b[1;32mgraven\x1b[0m: step=3 loss=\x1b[36m0.31\x1b[0m val/acc@1=2\x1b[0m\n",
        "INFO:root:graven: step=3 loss=0.31 val/acc@1=2\n",
        "[1] \"graven: step= 3e+00 loss= 0.31 val/acc@1= 2\"\n",
        "graven: step=3 loss=0.31graven: step=3 val/acc@1=2\n\n",
    ] {
        let ended = printing(output);
        assert_eq!(ended.unread.first, None);
        let found = ["loss", "val/acc@1"].map(|key| points(&ended.segments, key));
        assert_eq!((found, ended.segments.len()), ([vec![(3, 0.31)], vec![(3, 2.0)]], 2), "{output:?}");
    }
}

#[test]
fn text_that_only_mentions_graven_is_no_report() {
    let ended = printing(
        "+ echo graven: loss=1\n+ echo 'graven: loss=1'\n    print(f\"graven: loss={loss}\")\n\
         print(\"\\ngraven: loss=%f\" % loss)\nsh: 1: graven: not found\ngraven::tune jobs=2\ngraven loss=1\n",
    );
    assert_eq!((ended.segments, ended.unread.first), (vec![], None));
}

#[test]
fn numbers_are_read_as_languages_print_them() {
    let spellings = [
        (
            0.001,
            "1e-3|1.0E-3|1e-03|.001|+0.001|1.0f-3|0.001f0|1.0D-03|[0.001]|Float16(0.001)|np.float64(0.001)",
        ),
        (0.31, "tensor(0.3100)|tensor(0.31, device='cuda:0', grad_fn=<MeanBackward0>)|tensor([0.31])"),
        (0.31, "tf.Tensor(0.31, shape=(), dtype=float32)|Array(0.31, dtype=float32)|array([0.31])"),
        (-3.0, "-3|−3|-3.|np.int64(-3)|tensor(-3.)"),
        (f64::NAN, "nan|NaN|-nan|NAN|NA|NaN32|-nan(ind)|tensor(nan)|np.float32(nan)"),
        (f64::INFINITY, "inf|Inf|Infinity|+inf|INF|Inf32|∞"),
        (f64::NEG_INFINITY, "-inf|-Inf|-Infinity|-Inf32|-∞|tensor(-inf)"),
    ];
    for (value, words) in spellings {
        for word in words.split('|') {
            let ended = printing(format!("graven: x={word} y=1\n"));
            assert_eq!(ended.unread.first, None);
            assert_eq!(ended.segments[0].values, [Real(value)], "{word}");
        }
    }
}

#[test]
fn an_unreadable_report_is_refused_whole_and_with_its_cause() {
    let long_name = format!("{}=1", "k".repeat(251));
    let long_line = "loss=1 ".repeat(400_000);
    let many_keys: String = (0..10_000).map(|key| format!("k{key}=1 ")).collect();
    for (report, cause) in [
        ("loss=0,31", "loss has a comma in its number"),
        ("loss=0,31,acc=0,5", "loss has a comma in its number"),
        ("acc=1 loss=1,234.5", "loss has a comma in its number"),
        ("loss=1 234.5", "expected NAME=NUMBER"),
        ("loss=1\u{202f}234.5 acc=1", "expected NAME=NUMBER"),
        ("loss=tensor(0,31)", "not a plain number"),
        ("loss=tensor([0.3, 0.4])", "not a plain number"),
        ("loss=[0.3 0.4]", "not a plain number"),
        ("loss=log(0.3)", "not a plain number"),
        ("loss=93%", "loss is \"93%\""),
        ("loss=None", "loss is \"None\""),
        ("loss= acc=1", "loss is \"acc=1\""),
        ("loss=", "loss has no value"),
        ("loss: 0.3", "expected NAME=NUMBER"),
        ("val loss=0.3", "no space in the name"),
        ("", "expected NAME=NUMBER"),
        ("=1", "a metric's name"),
        ("step=1.5 loss=1", "step must be a whole number"),
        ("step=nan loss=1", "step must be a whole number"),
        ("loss=1 loss=2", "loss is given twice"),
        (&long_name, "a metric's name"),
        (&long_line, "longer than 1 MiB"),
        (&many_keys, "at most 10000 metrics"),
    ] {
        let ended = printing(format!("graven: loss=9\ngraven: {report}\ngraven: later\n"));
        let refusal = ended.unread.first.unwrap();
        assert!(refusal.contains(cause) && refusal.len() < 400, "{refusal}");
        assert_eq!((points(&ended.segments, "loss"), ended.segments.len()), (vec![(0, 9.0)], 1));
    }
    assert!(printing("INFO graven: loss=0,31").unread.first.is_some());
}

#[test]
fn without_a_step_a_point_follows_the_last_one_of_its_key() {
    let ended = printing("graven: a=1\ngraven: a=2 b=3\ngraven: step=10 a=4\ngraven: a=5 b=6\n");
    assert_eq!(points(&ended.segments, "a"), [(0, 1.0), (1, 2.0), (10, 4.0), (11, 5.0)]);
    assert_eq!(points(&ended.segments, "b"), [(0, 3.0), (1, 6.0)]);
}

#[test]
fn the_two_streams_do_not_garble_each_other() {
    let ended = run("printf 'graven: a=0.'; sleep 0.05; echo graven: b=2 >&2; sleep 0.05; echo 31");
    assert_eq!(["a", "b"].map(|key| points(&ended.segments, key)), [[(0, 0.31)], [(0, 2.0)]]);
}

#[test]
fn a_slow_poller_holds_the_command_back_and_loses_nothing() {
    let mut process = start("seq -f 'graven: a=%.0f' 0 199999");
    thread::sleep(Duration::from_secs(2));
    let polled = process.poll(PATIENCE);
    let mut found = points(&polled.segments, "a");
    assert!(!polled.over && found.len() < 100_000);
    found.extend(points(&run_to_end(process).segments, "a"));
    assert!(found.into_iter().eq((0..200_000).map(|step| (step, step as f64))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_number_is_read_exactly_among_any_bytes(
        lines in prop::collection::vec((any::<i64>(), prop::num::f64::ANY, any::<Vec<u8>>()), 1..50),
    ) {
        let mut output = Vec::new();
        for (step, value, noise) in &lines {
            output.extend(noise);
            output.extend(format!("\ngraven: step={step} x={value:?}\n").bytes());
        }
        let found = points(&printing(output).segments, "x");
        prop_assert_eq!(
            found.iter().map(|(step, value)| (*step, Real(*value))).collect::<Vec<_>>(),
            lines.iter().map(|(step, value, _)| (*step, Real(*value))).collect::<Vec<_>>()
        );
    }

    #[test]
    fn a_report_is_either_read_or_refused(rest in r"([a-c0-9=,;. ()\[\]é−∞-]|tensor\(|nan){0,12}") {
        let ended = printing(format!("graven: x={rest}\n"));
        prop_assert_eq!(points(&ended.segments, "x").is_empty(), ended.unread.first.is_some());
    }
}

#[test]
fn a_metric_is_stale_only_while_its_last_mention_is_unreadable() {
    let ended = printing("graven: a=1 b=1 c=1\ngraven: a=2 b=None\ngraven: starting\ngraven: a=3\n");
    assert_eq!(["a", "b", "c"].map(|name| ended.unread.stale.contains_key(name)), [false, true, false]);
}
