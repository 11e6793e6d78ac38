//! Gives every option its value from a flag, or else a variable, or else the file of options.
//!
//! The command line is parsed twice. The first pass finds the command and the file, and answers
//! `--help`. Then whatever the variables and the file say becomes the options' defaults, for the
//! second pass. Help therefore never sees a value from either, which may hold a password.

use std::{
    env,
    error::Error as _,
    ffi::OsString,
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use clap::{
    Arg, ArgAction, ArgMatches, Command, builder::BoolishValueParser, error::ErrorKind,
    parser::ValueSource,
};
use toml::{Table, Value};

use crate::error::Error;

/// The option that names the file, and so cannot be in it.
const CONFIG: &str = "config";

pub(super) fn resolve(plain: Command, arguments: &[OsString]) -> Result<ArgMatches, Error> {
    let command = for_all_options(plain.clone(), negatable);
    let flags = command.clone().try_get_matches_from(arguments).map_err(|error| {
        // Help reads better without `[=<BOOL>]` after every switch.
        let readable = match error.kind() {
            ErrorKind::DisplayHelp => for_all_options(plain, with_variable),
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => plain,
            _ => return error,
        };
        let help = readable.try_get_matches_from(arguments).err();
        help.filter(|help| help.kind() == error.kind()).unwrap_or(error)
    })?;
    let Some((name, own_flags)) = flags.subcommand() else { return Ok(flags) };

    let path = flags.get_one::<PathBuf>(CONFIG).cloned();
    let path = path.or_else(|| variable(&variable_name(CONFIG)).map(PathBuf::from));
    let file = path.map(|path| File::read(path, &command)).transpose()?;

    let mut first_error = None;
    let mut fill = |option: Arg| {
        if own_flags.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine) {
            return option;
        }
        match setting(&option, name, file.as_ref()) {
            Ok(Some(values)) => option.default_values(values),
            Ok(None) => option,
            Err(error) => {
                first_error.get_or_insert(error);
                option
            }
        }
    };
    let command = command.mut_args(&mut fill).mut_subcommand(name, |own| own.mut_args(&mut fill));
    match first_error {
        Some(first_error) => Err(Error::Input(first_error)),
        None => Ok(command.try_get_matches_from(arguments)?),
    }
}

fn for_all_options(command: Command, change: fn(Arg) -> Arg) -> Command {
    command.mut_args(change).mut_subcommands(|own| own.mut_args(change))
}

/// Lets `--json=false` undo a variable or a key.
fn negatable(option: Arg) -> Arg {
    match option.get_action() {
        ArgAction::SetTrue => {
            option.num_args(0..=1).require_equals(true).value_parser(BoolishValueParser::new())
        }
        _ => option,
    }
}

fn with_variable(option: Arg) -> Arg {
    match option.get_long().map(variable_name) {
        Some(name) => option.env(name).hide_env_values(true),
        None => option,
    }
}

fn variable_name(long: &str) -> String {
    format!("SETTLE_{}", long.to_uppercase().replace('-', "_"))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// What a variable, or else the file, gives for an option.
fn setting(
    option: &Arg,
    command: &str,
    file: Option<&File>,
) -> Result<Option<Vec<OsString>>, String> {
    let Some(long) = option.get_long() else { return Ok(None) };
    let repeats = matches!(option.get_action(), ArgAction::Append);
    let name = variable_name(long);
    let (source, values) = match (variable(&name), file.and_then(|file| file.get(command, long))) {
        (Some(value), _) if repeats => {
            let lines =
                value.as_bytes().split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            (name, lines.map(|line| OsString::from_vec(line.to_vec())).collect())
        }
        (Some(value), _) => (name, vec![value]),
        (None, Some((source, value))) => {
            let values = match value {
                Value::Array(items) if repeats => items.iter().map(scalar).collect(),
                value => scalar(value).map(|value| vec![value]),
            };
            let values =
                values.ok_or(format!("{source}: expected a string, a number or a boolean"))?;
            (source, values)
        }
        (None, None) => return Ok(None),
    };
    let checked = values.iter().try_for_each(|value| check(option, value));
    checked.map_err(|cause| format!("{source}: {cause}"))?;
    Ok(Some(values))
}

fn scalar(value: &Value) -> Option<OsString> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Integer(number) => Some(number.to_string().into()),
        Value::Boolean(truth) => Some(truth.to_string().into()),
        _ => None,
    }
}

/// Tries a value by itself, so that the error can name its source and not a flag that nobody gave.
fn check(option: &Arg, value: &OsString) -> Result<(), String> {
    let alone = Arg::new("value").value_parser(option.get_value_parser().clone());
    let parsed =
        Command::new("").arg(alone).try_get_matches_from(["".into(), "--".into(), value.clone()]);
    let Err(error) = parsed else { return Ok(()) };
    let choices = option.get_possible_values();
    let choices: Vec<_> =
        choices.iter().filter(|c| !c.is_hide_set()).map(|c| c.get_name()).collect();
    Err(match error.source() {
        _ if !choices.is_empty() => format!("expected one of: {}", choices.join(", ")),
        Some(cause) => cause.to_string(),
        None => error.kind().to_string(),
    })
}

/// The file of options. A key in a command's table wins over the same key at the top.
struct File {
    path: PathBuf,
    table: Table,
}

impl File {
    fn read(path: PathBuf, command: &Command) -> Result<Self, Error> {
        let unreadable = |why| Error::Input(format!("cannot read {}: {why}", path.display()));
        let bytes = fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
        let text = settle_template::decode(&bytes).map_err(|error| unreadable(error.message))?;
        let table = text.parse().map_err(|error| syntax_error(&path, &text, &error))?;
        match unknown_key(&table, command) {
            Some(key) => Err(Error::Input(format!("{}: unknown key `{key}`", path.display()))),
            None => Ok(Self { path, table }),
        }
    }

    /// The value of a key, and its place for messages.
    fn get(&self, command: &str, key: &str) -> Option<(String, &Value)> {
        let own = self.table.get(command).and_then(|table| table.get(key));
        let value = own.or_else(|| self.table.get(key))?;
        Some((format!("{}: {key}", self.path.display()), value))
    }
}

/// The parser's own rendering quotes the line, which may hold a password.
fn syntax_error(path: &Path, text: &str, error: &toml::de::Error) -> Error {
    let start = error.span().map_or(0, |span| span.start);
    let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
    Error::Input(format!("{}:{line}: {}", path.display(), error.message()))
}

fn unknown_key(table: &Table, root: &Command) -> Option<String> {
    let knows = |command: &Command, key: &str| {
        let mut options = root.get_arguments().chain(command.get_arguments());
        key != CONFIG && options.any(|option| option.get_long() == Some(key))
    };
    table.iter().find_map(|(key, value)| match (root.find_subcommand(key), value) {
        (Some(command), Value::Table(own)) => {
            own.keys().find(|own| !knows(command, own)).map(|own| format!("{key}.{own}"))
        }
        _ => (!root.get_subcommands().any(|command| knows(command, key))).then(|| key.clone()),
    })
}
