//! Categories, text and images compare across owners who share no vocabulary.

use graven_sketches::{Options, Sketch, View, layout_of};
use graven_values::FeatureMap;

use crate::tables::*;

#[test]
fn categories_compare_by_name_and_later_owners_bring_new_ones() {
    let rows = |seed, towns: [&str; 2]| {
        let line = |row: Vec<f64>| format!("{},{},{}", towns[usize::from(row[0] > 0.0)], row[1], row[2]);
        csv("town,x,y", noise(seed, 200, 3).into_iter().map(line))
    };
    let towns = [["Oslo", "Lima"], ["Oslo", "Kyoto"], ["Accra", "Quito"]];
    let layout = layout(&rows(0, towns[0]), false);
    let mut island = Island::new(&layout, vec![sketch(&rows(0, towns[0]), &layout)]);
    island.members.extend(towns[1..].iter().map(|&towns| sketch(&rows(1, towns), &layout)));
    assert_eq!(island.ranking(&sketch(&rows(2, ["KYOTO", "oslo"]), &layout), View::Inputs), [1, 0, 2]);
}

#[test]
fn texts_lie_near_those_on_their_topic() {
    let topics =
        ["goal match team coach league win", "bank loan rate bond stock fund", "soup salt oven rice fry egg"];
    let rows = |seed, topic: &str, count| {
        let words: Vec<_> = topic.split(' ').collect();
        let word = |draw: &f64| words[(draw.abs() * 1e3) as usize % words.len()];
        let line = |row: Vec<f64>| {
            format!("the {} of {} and {} n{},{}", word(&row[0]), word(&row[1]), word(&row[2]), row[3], row[4])
        };
        csv("text,y", noise(seed, count, 5).into_iter().map(line))
    };
    let layout = layout(&rows(0, topics[0], 200), false);
    let island = Island::new(&layout, topics.map(|topic| sketch(&rows(0, topic, 200), &layout)).into());
    for (owner, topic) in topics.into_iter().enumerate() {
        assert_eq!(island.ranking(&sketch(&rows(1, topic, 50), &layout), View::Inputs)[0], owner);
    }
    assert_eq!(island.members[0].as_table(&layout).unwrap().rows(), island.members[0].points());
}

#[test]
fn images_lie_near_those_with_their_colours_and_edges() {
    let folder = tempfile::tempdir().unwrap();
    let images = Some(folder.path());
    let rows = |seed, style: usize, format: &str| {
        let line = |(at, row): (usize, Vec<f64>)| {
            let name = format!("{seed}-{style}-{at}.{format}");
            let pixel = |x: u32, y: u32| {
                let light =
                    (120.0 + 20.0 * row[0] + 80.0 * (f64::from([x, y, x][style]) / 2.0 + 3.0 * row[1]).sin())
                        as u8;
                image::Rgb([light, light, if style == 2 { 0 } else { light }])
            };
            image::RgbImage::from_fn(24, 24, pixel).save(folder.path().join(&name)).unwrap();
            format!("{name},{}", at % 2)
        };
        csv("photo,y", noise(seed, 30, 2).into_iter().enumerate().map(line))
    };
    let layout = layout_of(&rows(0, 0, "png"), "y", true, &["photo"], images).unwrap();
    assert_eq!(layout.features[0].map, FeatureMap::ImageGrid);
    let build = |rows| Sketch::build(&rows, &layout, &Options { images, ..labelled() });
    let island = Island::new(&layout, (0..3).map(|style| build(rows(0, style, "png")).unwrap()).collect());
    for style in 0..3 {
        assert_eq!(island.ranking(&build(rows(1, style, "jpg")).unwrap(), View::Inputs)[0], style);
    }
    let error = build(csv("photo,y", ["lost.png,1".to_owned()])).unwrap_err();
    assert!(error.message.contains("lost.png of column \"photo\""), "{error}");
}
