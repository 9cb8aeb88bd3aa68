use graven_domain::gate::Condition;
use graven_values::Real;
use proptest::prelude::*;

fn holds(condition: &str, metrics: &[(&str, f64)], has_current: bool) -> bool {
    let metrics = metrics.iter().map(|(key, value)| (key.to_string(), Real(*value))).collect();
    condition.parse::<Condition>().unwrap().check(&metrics, has_current).held
}

#[test]
fn thresholds_compare_as_written() {
    for (condition, held) in
        [("a>=0.9", true), ("a > 0.9", false), ("a<=9e-1", true), ("a < -1", false), ("a == .9", true)]
    {
        assert_eq!(holds(condition, &[("a", 0.9)], false), held, "{condition}");
    }
}

#[test]
fn a_missing_or_nan_metric_fails_every_condition() {
    for condition in ["a >= 0", "a <= 0", "a != 0", "a >= current.a"] {
        assert!(!holds(condition, &[], false) && !holds(condition, &[("a", f64::NAN)], false), "{condition}");
    }
}

#[test]
fn a_comparison_with_the_model_in_use_holds_while_there_is_none() {
    let condition = "top-1 >= current.top-1 - 0.005";
    assert!(holds(condition, &[("top-1", 0.1)], false));
    assert!(!holds(condition, &[("top-1", 0.1)], true));
    assert!(holds(condition, &[("top-1", 0.896), ("current.top-1", 0.9)], true));
    assert!(!holds(condition, &[("top-1", 0.894), ("current.top-1", 0.9)], true));
    assert!(holds("top-1>=current.top-1-0.005", &[("top-1", 0.896), ("current.top-1", 0.9)], true));
    assert!(holds("top-1 >= current.top-1", &[("top-1", 0.9), ("current.top-1", 0.9)], true));
}

#[test]
fn what_is_no_condition_is_refused() {
    for text in [
        "",
        "a",
        "a = 1",
        "a => 1",
        ">= 1",
        "a >= b",
        "a >= NaN",
        "a b >= 1",
        "a >= current.",
        "a >= current.a * 2",
    ] {
        assert!(text.parse::<Condition>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_condition_reads_back_from_its_text(name in "[a-z][a-z0-9_/-]{0,6}", number in -1e9..1e9f64, relative: bool) {
        let bound = if relative { format!("current.{name} + {}", number.abs()) } else { number.to_string() };
        let condition: Condition = format!("{name}<={bound}").parse()?;
        prop_assert_eq!(condition.to_string().parse::<Condition>()?, condition);
    }
}
