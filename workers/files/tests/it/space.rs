use graven_files::{read_assignment, read_parameter, write_parameter, write_space};
use graven_values::{Parameter, Range};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_range_is_of_integers_when_it_is_written_so() {
    for (table, range) in [
        ("{ min = 1, max = 8 }", "floats from 1.0 to 8.0"),
        ("{ min = 0x10, max = 1_024, log = true, type = 'int' }", "integers from 16 to 1024, on a log scale"),
        ("{ min = 1, max = 8.0 }", "floats from 1.0 to 8.0"),
        ("{ min = 1, max = 8, step = 0.5 }", "floats from 1.0 to 8.0, in steps of 0.5"),
        ("{ min = 1, max = 8, type = 'float' }", "floats from 1.0 to 8.0"),
        ("{ min = 1e1, max = 1e3, type = 'int' }", "integers from 10 to 1000"),
        ("{ min = 0, max = 1 }", "floats from 0.0 to 1.0"),
        ("{ min = 0, max = 1, step = 1 }", "integers from 0 to 1"),
        ("{ min = 0, max = 1, type = 'int' }", "integers from 0 to 1"),
        ("[0, 1]", "one of 0, 1"),
        ("{ choices = ['s', 'm'], ordered = true }", "one of s < m"),
        ("2.0", "one of 2.0"),
    ] {
        assert_eq!(read_parameter(&format!("x = {table}")).unwrap().range.to_string(), range);
    }
}

#[test]
fn a_space_file_has_several_forms_and_keeps_its_order() {
    for (text, name) in [
        ("z = [1, 2]\na = 3", None),
        ("name = 'wide'\nz = [1, 2]\na = 3", Some("wide")),
        ("name = 'wide'\n[space]\nz = [1, 2]\na = 3", Some("wide")),
        ("[space.z]\nchoices = [1, 2]\n[space.a]\nchoices = [3]", None),
        (&format!("{HEAD}[space]\nz = [1, 2]\na = 3"), None),
    ] {
        let file = read_space(text.as_bytes(), Path::new("space.toml")).unwrap();
        assert_eq!(file.name.as_deref(), name);
        assert_eq!(write_space(&file.space), "[space]\nz = { choices = [1, 2] }\na = { choices = [3] }\n");
    }
}

#[test]
fn a_space_file_must_define_a_space_and_nothing_unknown() {
    let refusal = |text: &str| read_space(text.as_bytes(), Path::new("s.toml")).unwrap_err().message;
    assert_eq!(refusal(HEAD), "s.toml line 1: there is no parameter to tune");
    assert_eq!(refusal(""), "s.toml line 1: there is no parameter to tune");
    assert_eq!(refusal("\nspace = 'wide'"), "s.toml line 2: this names a space, but does not define one");
    assert_eq!(refusal("lr = 1\n[space]\nx = 1"), "s.toml line 1: unknown key \"lr\"");
}

#[test]
fn a_typed_parameter_is_checked_but_for_its_conditions() {
    let table = "{ min = 0.0, max = 0.99, when = { optimizer = \"sgd\" } }";
    let parameter = read_parameter(&format!("momentum={table}")).unwrap();
    assert_eq!((&*parameter.name, &*write_parameter(&parameter)), ("momentum", table));
    let refusal = |text| read_parameter(text).unwrap_err().message;
    assert_eq!(refusal("x = { min = 2, max = 1 }"), "parameter \"x\": min (2) is above max (1)");
    assert_eq!(refusal(""), "\"\" is not one parameter");
}

#[test]
fn an_assignment_is_typed_by_the_space() {
    let space = space(
        "lr = { min = 0.0, max = 2.0 }\nlayers = { min = 1, max = 9, step = 1 }\nc = ['1', 2, true, 'a=b', 0.5]",
    );
    for (text, value) in [
        ("lr=1e-2", Value::Float(0.01)),
        ("lr = 1", Value::Float(1.0)),
        ("layers=3.0", Value::Int(3)),
        ("c=1", "1".into()),
        ("c=\"1\"", "1".into()),
        ("c=2", Value::Int(2)),
        ("c=True", Value::Bool(true)),
        ("c=a=b", "a=b".into()),
        ("c=.50", Value::Float(0.5)),
    ] {
        let (name, read) = read_assignment(text, &space).unwrap();
        assert!(text.starts_with(&name));
        assert_eq!(read, value, "{text}");
    }
    for (text, hint) in [
        ("layer=3", "did you mean \"layers\"?"),
        ("layers=2.5", "it takes integers from 1 to 9"),
        ("lr=nan", "it takes floats from 0.0 to 2.0"),
        ("lr", "write NAME=VALUE, such as lr=0.01"),
    ] {
        assert_eq!(read_assignment(text, &space).unwrap_err().hint.unwrap(), hint);
    }
}

fn float() -> impl Strategy<Value = f64> {
    prop_oneof![any::<f64>(), (-2..3).prop_map(f64::from)]
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["(?s).{1,6}", "[a-c.\"'\\\\\n]{1,4}", "name|space|min|candidate"]
}

fn range() -> impl Strategy<Value = Range> {
    let value = prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::Int),
        float().prop_map(Value::Float),
        text().prop_map(Value::Text),
    ];
    prop_oneof![
        (float(), float(), any::<bool>(), prop::option::of(float()))
            .prop_map(|(a, b, log, step)| Range::Float { min: a.min(b), max: a.max(b), log, step }),
        (-1..3i64, 0..4i64, any::<bool>(), 1..3i64).prop_map(|(min, width, log, step)| Range::Int {
            min,
            max: min + width,
            log,
            step
        }),
        (prop::collection::vec(value, 1..4), any::<bool>())
            .prop_map(|(choices, ordered)| Range::Choice { choices, ordered }),
    ]
}

/// Some depend on the parameter before them.
fn any_space() -> impl Strategy<Value = Space> {
    let valid =
        range().prop_filter("valid", |range| Space::new(vec![Parameter::new("x", range.clone())]).is_ok());
    prop::collection::btree_map(text(), (valid, any::<bool>()), 1..6).prop_map(|drawn| {
        let mut parameters: Vec<Parameter> = Vec::new();
        for (name, (range, conditional)) in drawn.into_iter().rev() {
            let mut parameter = Parameter::new(&name, range);
            if let Some(Parameter { name, range: Range::Choice { choices, .. }, .. }) = parameters.last()
                && conditional
            {
                parameter.when.insert(name.clone(), choices.clone());
            }
            parameters.push(parameter);
        }
        Space::new(parameters).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_written_space_reads_back_equal(written in any_space()) {
        prop_assert_eq!(space(&write_space(&written)), written);
    }
}
