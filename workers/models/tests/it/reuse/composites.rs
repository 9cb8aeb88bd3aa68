//! Reuse without labels, and the folders that it writes.

use strum::VariantNames;

use super::*;

fn weighted<'a>(owners: &[&TempDir], weights: &[Option<f64>]) -> Request<'a> {
    let mut request = request(owners, None, None);
    request.members.iter_mut().zip(weights).for_each(|(member, weight)| member.weight = *weight);
    request
}

fn open_error(model: &TempDir) -> String {
    Predictor::open(model.path(), Trust::default()).err().unwrap().message
}

#[test]
fn methods_are_read_as_people_type_them() {
    for (name, method) in Method::VARIANTS.iter().zip(Method::ALL) {
        assert_eq!((name.parse(), method.to_string()), (Ok(method), name.to_string()));
    }
    for typed in ["finetune", "Fine_Tune", "fine tuning"] {
        assert_eq!(typed.parse(), Ok(Method::FineTune));
    }
    assert_eq!("ensemlbe".parse::<Method>().unwrap_err().hint.unwrap(), r#"did you mean "ensemble"?"#);
}

#[test]
fn one_learnware_is_copied_unchanged() {
    let owner = owner(waves);
    let (model, reused) = run(&request(&[&owner], None, None)).unwrap();
    let file = |folder: &TempDir| fs::read(folder.path().join(Model::FILE)).unwrap();
    assert_eq!((reused.method, reused.weights, reused.metrics.len()), (Method::Single, vec![1.0], 0));
    assert_eq!((file(&model), fs::read_dir(model.path()).unwrap().count()), (file(&owner), 1));
}

#[test]
fn an_ensemble_is_the_weighted_mean_and_outlives_its_sources() {
    let (owners, test) = ([owner(waves), owner(|[a, ..]| a), owner(|[_, b, ..]| b)], rows(50, 2, waves));
    let (model, reused) = run(&weighted(&owners.each_ref(), &[Some(3.0), Some(0.0), Some(1.0)])).unwrap();
    let [first, _, last] = owners.map(|owner| values(&owner, &test));
    assert_eq!(reused.weights, [0.75, 0.0, 0.25]);
    assert_eq!(
        values(&model, &test),
        Vec::from_iter(first.iter().zip(last).map(|(a, b)| 0.75 * a + 0.25 * b))
    );
    assert!(!model.path().join("members/2").exists());
}

#[test]
fn classes_are_aligned_by_name() {
    let first = owner(|[a, ..]| if a < 0.5 { "cat" } else { "dog" });
    let second = owner(|[a, ..]| if a < 0.5 { "Fox" } else { "DOG" });
    let (model, _) = run(&request(&[&first, &second], None, None)).unwrap();
    let test = Table::parse(b"a,b,c\n0.1,0,0\n0.9,0,0\n", "new.csv").unwrap();
    let Predictions::Classes { classes, probabilities } = predict(&model, &test) else { panic!() };
    assert_eq!(classes, ["Fox", "cat", "dog"]);
    assert_eq!(
        Vec::from_iter(probabilities.iter().map(|share| (2.0 * share).round())),
        [1., 1., 0., 0., 0., 2.]
    );
}

#[test]
fn requests_that_cannot_be_met_say_why() {
    let (regressor, classifier) = (owner(|[a, ..]| a), owner(|[a, ..]| a > 0.5));
    let both = [&regressor, &regressor];
    for (request, cause) in [
        (request(&[], None, None), "1 to 100"),
        (
            request(&[&regressor, &classifier], None, None),
            "model-1 is a classifier and model-0 is a regressor",
        ),
        (request(&both, None, Some(Method::FineTune)), "fine-tune needs labels"),
        (request(&both, None, Some(Method::Augment)), "augment needs labels"),
        (request(&both, None, Some(Method::Single)), "needs labels to pick"),
        (request(&both, None, Some(Method::Selector)), "one island"),
        (weighted(&both, &[Some(1.0), None]), "model-1 has no weight"),
        (weighted(&both, &[Some(1.0), Some(-1.0)]), "weight of model-1"),
        (weighted(&both, &[Some(f64::NAN), Some(1.0)]), "weight of model-0"),
        (weighted(&both, &[Some(0.0), Some(0.0)]), "sum to 0"),
    ] {
        assert!(refusal(&request).contains(cause), "{}", refusal(&request));
    }
}

#[test]
fn a_damaged_composite_is_refused() {
    let (owner, labels) = (owner(|[a, ..]| a), rows(30, 2, waves));
    let fresh = || run(&request(&[&owner], Some(&labels), Some(Method::FineTune))).unwrap().0;
    for (from, to, cause) in [
        (r#""version": 1"#, r#""version": 2"#, "format version 2"),
        (r#""weight": 1.0"#, r#""weight": 0.5"#, "sum to 1"),
        (r#""weight""#, r#""folder": "../other", "weight""#, "unknown field"),
    ] {
        let model = fresh();
        let file = model.path().join("reuse.json");
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        assert!(open_error(&model).contains(cause), "{}", open_error(&model));
    }
    let model = fresh();
    fs::write(model.path().join("correction.bin"), [0; 64]).unwrap();
    assert!(open_error(&model).contains("checksum"));
    let model = fresh();
    fs::remove_dir_all(model.path().join("members/0")).unwrap();
    std::os::unix::fs::symlink(owner.path(), model.path().join("members/0")).unwrap();
    assert!(open_error(&model).contains("is a link"));
}

#[test]
fn composites_nest_to_a_bound() {
    let (mut model, test) = (owner(|[a, ..]| a), rows(20, 2, waves));
    let before = values(&model, &test);
    for _ in 0..8 {
        model = run(&request(&[&model], None, Some(Method::Ensemble))).unwrap().0;
    }
    assert_eq!(values(&model, &test), before);
    assert!(refusal(&request(&[&model], None, Some(Method::Ensemble))).contains("more than 8 deep"));
}
