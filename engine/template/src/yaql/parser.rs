//! From tokens to a tree, by precedence climbing.

use std::collections::HashSet;
use std::rc::Rc;

use super::lexer::{Lexer, Token};
use super::operators::{Binary, Unary};
use super::value::{Text, Value};
use super::{Result, exceeded, library, unsupported};
use crate::Error;

const MAX_LENGTH: usize = 256 << 10;

/// Of a tree. Each link in a chain of operators or methods is a level.
const MAX_HEIGHT: usize = 200;

const INDEXING: u8 = 10;

pub(super) type Tree = Rc<Node>;

pub(super) struct Node {
    pub(super) form: Form,
    height: usize,
}

pub(super) enum Form {
    Constant(Value),
    /// A string without quotes. Only this kind can name a key after a dot, or an argument.
    Word(Text),
    Variable(Text),
    /// Parentheses make a word or a call an ordinary value, so `a.(b)` is not `a.b`.
    Group(Tree),
    List(Vec<Given>),
    Map(Vec<Given>),
    Index(Tree, Vec<Given>),
    Call(Text, Vec<Given>),
    Unary(Unary, Tree),
    Binary(Binary, Tree, Tree),
}

/// An argument as it is written.
#[derive(Clone)]
pub(super) enum Given {
    /// Nothing between two commas.
    Skipped,
    Plain(Tree),
    /// `name => value`, or `key => value`.
    Rule(Tree, Tree),
}

impl Given {
    fn height(&self) -> usize {
        match self {
            Self::Skipped => 0,
            Self::Plain(tree) => tree.height,
            Self::Rule(left, right) => left.height.max(right.height),
        }
    }
}

pub(super) fn node(form: Form) -> Result<Tree> {
    let highest = |items: &[Given]| items.iter().map(Given::height).max().unwrap_or(0);
    let below = match &form {
        Form::Constant(_) | Form::Word(_) | Form::Variable(_) => 0,
        Form::Group(inner) | Form::Unary(_, inner) => inner.height,
        Form::List(items) | Form::Map(items) | Form::Call(_, items) => highest(items),
        Form::Index(target, items) => target.height.max(highest(items)),
        Form::Binary(_, left, right) => left.height.max(right.height),
    };
    if below < MAX_HEIGHT { Ok(Rc::new(Node { form, height: below + 1 })) } else { Err(too_high()) }
}

fn too_high() -> Error {
    exceeded(format!("the expression is nested deeper than the limit of {MAX_HEIGHT}"))
}

pub(super) fn parse(text: &str) -> Result<Tree> {
    if text.len() > MAX_LENGTH {
        let limit = MAX_LENGTH >> 10;
        return Err(exceeded(format!("the expression is longer than the limit of {limit} KiB")));
    }
    let mut lexer = Lexer::new(text);
    let mut parser = Parser { next: lexer.token()?, lexer, depth: 0, defined: HashSet::new() };
    let tree = parser.expression(0)?;
    match parser.next {
        Token::End => Ok(tree),
        _ => Err(parser.lexer.fault("expected an operator or the end")),
    }
}

/// An operator, and how tightly it binds.
fn infix(symbol: &str) -> Option<(Binary, u8)> {
    let operator = Binary::ALL.into_iter().find(|operator| operator.symbol() == symbol)?;
    let precedence = match operator {
        Binary::Dot | Binary::DotUnlessNull => 11,
        Binary::Matches | Binary::MatchesNot => 8,
        Binary::Multiply | Binary::Divide | Binary::Modulo => 7,
        Binary::Add | Binary::Subtract => 6,
        Binary::Less | Binary::AtMost | Binary::Greater | Binary::AtLeast => 5,
        Binary::Equal | Binary::Unequal | Binary::In => 5,
        Binary::And => 3,
        Binary::Or => 2,
        Binary::Within => 1,
    };
    Some((operator, precedence))
}

fn prefix(symbol: &str) -> Option<(Unary, u8)> {
    match symbol {
        "+" => Some((Unary::Plus, 9)),
        "-" => Some((Unary::Minus, 9)),
        "not" => Some((Unary::Not, 4)),
        _ => None,
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    next: Token<'a>,
    depth: usize,
    /// The names that `def` has been given so far.
    defined: HashSet<Text>,
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<()> {
        self.next = self.lexer.token()?;
        Ok(())
    }

    fn sees(&self, symbol: &str) -> bool {
        matches!(self.next, Token::Symbol(next) if next == symbol)
    }

    fn accept(&mut self, symbol: &str) -> Result<bool> {
        if self.sees(symbol) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.accept(symbol)? {
            Ok(())
        } else {
            Err(self.lexer.fault(&format!("expected \"{symbol}\"")))
        }
    }

    /// Takes in the operators that bind tighter than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Tree> {
        if self.depth == MAX_HEIGHT {
            return Err(too_high());
        }
        self.depth += 1;
        let mut left = self.operand()?;
        while let Token::Symbol(symbol) = self.next {
            left = node(match infix(symbol) {
                Some((operator, precedence)) if precedence > floor => {
                    self.advance()?;
                    // Only `->` groups from the right.
                    let floor = precedence - u8::from(operator == Binary::Within);
                    Form::Binary(operator, left, self.expression(floor)?)
                }
                None if symbol == "[" && INDEXING > floor => {
                    self.advance()?;
                    Form::Index(left, self.arguments("]")?)
                }
                _ => break,
            })?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Tree> {
        let form = match self.next.clone() {
            Token::Constant(value) => Form::Constant(value),
            Token::Word(word) => Form::Word(word.into()),
            Token::Variable(name) => {
                Form::Variable(if name.is_empty() { "1" } else { name }.into())
            }
            Token::Call(name) => return self.call(name.trim_end_matches('_')),
            Token::Symbol(symbol) => return self.compound(symbol),
            Token::End => return Err(self.lexer.fault("expected a value")),
        };
        self.advance()?;
        node(form)
    }

    fn compound(&mut self, symbol: &str) -> Result<Tree> {
        let operator = prefix(symbol);
        if operator.is_none() && !matches!(symbol, "(" | "[" | "{") {
            return Err(self.lexer.fault("expected a value"));
        }
        self.advance()?;
        node(match operator {
            Some((operator, precedence)) => Form::Unary(operator, self.expression(precedence)?),
            None if symbol == "[" => Form::List(self.arguments("]")?),
            None if symbol == "{" => Form::Map(self.arguments("}")?),
            None => {
                let inner = self.expression(0)?;
                self.expect(")")?;
                Form::Group(inner)
            }
        })
    }

    /// What Settle lacks is refused here, not on the day that the data first reaches it.
    fn call(&mut self, name: &str) -> Result<Tree> {
        if library::LACKING.contains(&name) && !self.defined.contains(name) {
            return Err(unsupported(format!("the function {name}")));
        }
        self.advance()?;
        match (name, &self.next) {
            ("def", Token::Word(defined)) => self.defined.insert((*defined).into()),
            ("def", Token::Constant(Value::Text(defined))) => self.defined.insert(defined.clone()),
            _ => false,
        };
        node(Form::Call(name.into(), self.arguments(")")?))
    }

    fn arguments(&mut self, close: &str) -> Result<Vec<Given>> {
        let mut list = Vec::new();
        if self.accept(close)? {
            return Ok(list);
        }
        loop {
            let given = if self.sees(",") { Given::Skipped } else { self.argument()? };
            match (list.as_slice(), &given) {
                ([.., Given::Rule(..)], Given::Skipped | Given::Plain(_)) => {
                    return Err(self.lexer.fault("expected \"=>\""));
                }
                ([Given::Skipped] | [.., Given::Skipped, Given::Skipped], Given::Rule(..)) => {
                    return Err(self.lexer.fault("too many commas come before this argument"));
                }
                _ => list.push(given),
            }
            if !self.accept(",")? {
                return self.expect(close).map(|()| list);
            }
        }
    }

    fn argument(&mut self) -> Result<Given> {
        let first = self.expression(0)?;
        Ok(if self.accept("=>")? {
            Given::Rule(first, self.expression(0)?)
        } else {
            Given::Plain(first)
        })
    }
}
