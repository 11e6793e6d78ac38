//! The limits on what users may send.

use clap::{Args, builder::RangedU64ValueParser, value_parser};
use settle_template::Limits;

const DEFAULT: Limits = Limits::DEFAULT;

/// gRPC gives a message's length in 32 bits.
const MAX_MIB: u64 = 4095;

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Options {
    /// The longest template or environment
    #[arg(long, global = true, value_name = "MIB", default_value_t = DEFAULT.document >> 20, value_parser = mebibytes())]
    max_template_size: usize,

    /// The longest request, with all its files
    #[arg(long, global = true, value_name = "MIB", default_value_t = DEFAULT.request >> 20, value_parser = mebibytes())]
    max_request_size: usize,

    /// How large aliases may make a document, or functions a value
    #[arg(long, global = true, value_name = "MIB", default_value_t = DEFAULT.expansion >> 20, value_parser = mebibytes())]
    max_expansion_size: usize,

    /// How many levels of stacks may be nested in a stack
    #[arg(long, global = true, value_name = "COUNT", default_value_t = DEFAULT.nesting as u8, value_parser = value_parser!(u8).range(..=32))]
    max_nesting: u8,

    /// How many resources a stack may have, with those of its nested stacks
    #[arg(long, global = true, value_name = "COUNT", default_value_t = DEFAULT.resources)]
    max_resources: u64,

    /// How much memory users' work may take, such as 1GiB [default: half of what the process can have]
    #[arg(long, global = true, value_name = "SIZE", value_parser = super::memory::size)]
    memory_limit: Option<usize>,
}

fn mebibytes() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_MIB)
}

impl Options {
    pub(crate) fn enforce(&self) {
        Limits {
            document: self.max_template_size << 20,
            request: self.max_request_size << 20,
            expansion: self.max_expansion_size << 20,
            nesting: self.max_nesting.into(),
            resources: self.max_resources,
            memory: self.memory_limit.or_else(super::memory::usual_limit).unwrap_or(DEFAULT.memory),
        }
        .enforce();
    }
}
