//! From text to tokens.

use super::value::Value;
use super::{Result, number, unsupported};
use crate::Error;

/// The longer of two that start alike comes first.
const SYMBOLS: [&str; 23] = [
    "?.", "->", "=>", "=~", "!~", "!=", "<=", ">=", ".", "+", "-", "*", "/", "<", ">", "=", "(",
    ")", "[", "]", "{", "}", ",",
];

#[derive(Clone)]
pub(super) enum Token<'a> {
    Constant(Value),
    /// A bare word, which stands for itself.
    Word(&'a str),
    /// Without its `$`.
    Variable(&'a str),
    /// A word and the `(` that touches it. So `not(x)` is a call, and not the operator.
    Call(&'a str),
    Symbol(&'a str),
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    rest: &'a str,
    /// The offset of the latest token.
    start: usize,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, rest: text, start: 0 }
    }

    /// A fault in the latest token.
    pub(super) fn fault(&self, what: &str) -> Error {
        let column = self.text[..self.start].chars().count() + 1;
        Error::invalid(format!("yaql: {what}, at character {column} of the expression"))
    }

    pub(super) fn token(&mut self) -> Result<Token<'a>> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
        self.start = self.text.len() - self.rest.len();
        match self.rest.chars().next() {
            None => Ok(Token::End),
            Some('$') => {
                self.take(1);
                Ok(Token::Variable(self.take_while(is_word)))
            }
            Some(quote @ ('\'' | '"' | '`')) => self.string(quote),
            Some('0'..='9') => self.number(),
            Some(first) if is_word(first) => self.word(),
            Some(_) => match SYMBOLS.iter().find(|symbol| self.rest.starts_with(**symbol)) {
                Some(symbol) => Ok(Token::Symbol(self.take(symbol.len()))),
                None => Err(self.fault("this character has no meaning")),
            },
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, wanted: fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn word(&mut self) -> Result<Token<'a>> {
        let word = self.take_while(is_word);
        if self.rest.starts_with('(') {
            self.take(1);
            return Ok(Token::Call(word));
        }
        Ok(match word {
            "true" | "false" => Token::Constant(Value::Bool(word == "true")),
            "null" => Token::Constant(Value::Null),
            "and" | "or" | "not" | "in" | "mod" => Token::Symbol(word),
            _ if word.starts_with("__") => return Err(self.fault("a word cannot start with __")),
            _ => Token::Word(word),
        })
    }

    fn number(&mut self) -> Result<Token<'a>> {
        let digit = |c: char| c.is_ascii_digit();
        self.take_while(digit);
        let fractional = self.rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(digit));
        if fractional {
            self.take(1);
            self.take_while(digit);
        }
        if self.rest.starts_with(is_word) {
            return Err(self.fault("a number runs into a word"));
        }
        let digits = &self.text[self.start..self.text.len() - self.rest.len()];
        let value = if fractional {
            digits.parse().ok().map(Value::Float)
        } else {
            digits.parse().ok().map(Value::Int)
        };
        value.map(Token::Constant).ok_or_else(number::overflow)
    }

    fn string(&mut self, quote: char) -> Result<Token<'a>> {
        let mut chars = self.rest.char_indices().skip(1);
        let end = loop {
            match chars.next() {
                Some((at, c)) if c == quote => break at,
                Some((_, '\\')) if chars.next().is_some_and(|(_, c)| c != '\n') => {}
                Some((_, '\\')) | None => return Err(self.fault("a string is not closed")),
                Some(_) => {}
            }
        };
        let body = &self.take(end + 1)[1..end];
        let text = if quote == '`' { body.replace("\\`", "`") } else { self.unescape(body)? };
        Ok(Token::Constant(Value::Text(text.into())))
    }

    /// Python's escapes. A backslash that starts none stays, which regular expressions rely on.
    fn unescape(&self, mut rest: &str) -> Result<String> {
        let mut text = String::with_capacity(rest.len());
        while let Some((plain, escape)) = rest.split_once('\\') {
            let (c, length) = self.escape(escape)?.unwrap_or(('\\', 0));
            text.push_str(plain);
            text.push(c);
            rest = &escape[length..];
        }
        Ok(text + rest)
    }

    /// The character that the text after a backslash stands for, and how long that text is.
    fn escape(&self, text: &str) -> Result<Option<(char, usize)>> {
        let width = match text.chars().next() {
            Some('x') => 2,
            Some('u') => 4,
            Some('U') => 8,
            Some('0'..='7') => return Ok(octal(text)),
            Some('N') if text.starts_with("N{") => return Err(unsupported("the escape \\N{...}")),
            Some(c @ ('\\' | '\'' | '"')) => return Ok(Some((c, 1))),
            other => return Ok(other.and_then(control).map(|c| (c, 1))),
        };
        if text[1..].chars().take(width).take_while(|c| *c != '\n').count() < width {
            return Ok(None);
        }
        let digits = text.get(1..=width).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?)) {
            Some(c) => Ok(Some((c, width + 1))),
            None => Err(self.fault("a string has an escape that names no character")),
        }
    }
}

/// The character for the `n` of `\n`, and its like.
pub(super) fn control(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}

/// The character for up to three octal digits at the start of `text`, and their number.
pub(super) fn octal(text: &str) -> Option<(char, usize)> {
    let length = text.chars().take(3).take_while(|c| c.is_digit(8)).count();
    Some((char::from_u32(u32::from_str_radix(&text[..length], 8).ok()?)?, length))
}
