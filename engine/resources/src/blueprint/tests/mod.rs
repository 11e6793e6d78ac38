mod compile;
mod effort;
mod hidden;
mod validate;

use settle_template::{Error, Map};

use crate::testing::source;
use crate::{Blueprint, Result, heat_catalog};

fn compile(main: &str, files: &[(&str, &str)]) -> Result<Blueprint, Error> {
    Blueprint::compile(&heat_catalog(), source(main, files), &Map::new(), None)
}

/// Why the template is refused, as `file:line: message`.
fn refusal(main: &str, files: &[(&str, &str)]) -> String {
    let error = compile(main, files).and_then(|blueprint| blueprint.validate()).unwrap_err();
    format!("{}:{}: {}", error.file.unwrap(), error.position.unwrap().line, error.message)
}

fn depends_on(blueprint: &Blueprint, name: &str) -> String {
    blueprint.resources()[name].depends_on.join(" ")
}
