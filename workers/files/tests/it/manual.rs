use super::*;
use crate::pipeline::Project;

fn examples(page: &str) -> Vec<&str> {
    let blocks: Vec<_> =
        page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn every_example_of_a_pipeline_reads() {
    let project = Project::new();
    let mut texts = examples(include_str!("../../../../docs/pipeline-file.md"));
    texts.push(include_str!("../../../../examples/pipeline/pipeline.toml"));
    for text in texts {
        let pipeline = project.read(text).unwrap();
        assert!(pipeline.is_versioned());
        assert!(!pipeline.steps.last().unwrap().require.as_ref().unwrap().is_empty());
    }
}

#[test]
fn every_example_in_the_manual_reads() {
    for block in examples(include_str!("../../../../docs/study-file.md")) {
        let space = space(block);
        assert!(space.parameters().len() > 1);
        if !block.starts_with("[space]") {
            assert_eq!(inline_space(block), space);
        }
    }
}
