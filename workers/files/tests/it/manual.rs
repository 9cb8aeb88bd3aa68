use super::*;

#[test]
fn every_example_in_the_manual_reads() {
    let page = include_str!("../../../../docs/study-file.md");
    let blocks: Vec<_> =
        page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let space = space(block);
        assert!(space.parameters().len() > 1);
        if !block.starts_with("[space]") {
            assert_eq!(inline_space(block), space);
        }
    }
}
