//! The commands that the docs tell a new user to type.

use std::path::Path;

use crate::sandbox::Sandbox;

/// Runs each line of a page's `console` blocks. One may end with `# exits with N`, and a line under it
/// is part of what it prints.
async fn follow(page: &str) -> usize {
    let sandbox = Sandbox::new().await;
    std::os::unix::fs::symlink(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"),
        sandbox.path("examples"),
    )
    .unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_settle")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let blocks = page.split("```console\n").skip(1).flat_map(|rest| rest.split("```").next());
    let (mut count, mut shown) = (0, String::new());
    for line in blocks.flat_map(str::lines) {
        let Some(command) = line.strip_prefix("$ ") else {
            assert!(shown.contains(line.trim_end_matches('…')), "no {line:?} in {shown}");
            continue;
        };
        let code = command.split_once("# exits with ").map_or(0, |(_, code)| code.parse().unwrap());
        let ran =
            sandbox.command("sh").env("PATH", &path).arg("-c").arg(command).run().await.exits(code);
        (count, shown) = (count + 1, ran.stdout + &ran.stderr);
    }
    count
}

#[tokio::test]
async fn the_readme_is_true() {
    assert!(follow(include_str!("../../README.md")).await > 0);
}

#[tokio::test]
async fn the_first_stack_is_true() {
    assert!(follow(include_str!("../../docs/first-stack.md")).await > 0);
}

#[tokio::test]
async fn the_page_on_the_command_line_is_true() {
    assert!(follow(include_str!("../../docs/cli.md")).await > 0);
}
