//! From the tree of a pattern to instructions.

use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, HirKind};

use super::invalid;
use crate::yaql::Result;
use crate::yaql::machine::{Machine, STEP};

pub(super) struct Program {
    pub(super) code: Vec<Instruction>,
    /// With the whole match, which is group 0.
    pub(super) groups: usize,
    /// Two for each group, and then one for each loop.
    pub(super) slots: usize,
}

/// Sorted, and with both ends included.
type Ranges = Rc<[(char, char)]>;

pub(super) enum Instruction {
    Char {
        wanted: char,
        any_case: bool,
    },
    Class(Ranges),
    Assert(Assertion),
    Repeated {
        group: usize,
        any_case: bool,
    },
    /// Goes to the first place, and if that fails to the second.
    Fork(usize, usize),
    Jump(usize),
    /// Notes the position in a slot.
    Save(usize),
    /// Leaves a loop whose round has matched nothing since the slot was saved.
    LeaveIfStuck {
        slot: usize,
        to: usize,
    },
    /// Goes on if the group has matched, and otherwise jumps.
    IfMatched {
        group: usize,
        otherwise: usize,
    },
    /// Runs what follows up to its `Done`, and never backtracks into it.
    Inner {
        kind: Inner,
        after: usize,
    },
    Done,
}

#[derive(Clone, Copy)]
pub(super) enum Inner {
    Atomic,
    Look { back: usize, wanted: bool },
}

pub(super) fn compile(m: &mut Machine<'_>, tree: &Expr) -> Result<Program> {
    let mut groups = HashMap::new();
    number(tree, &mut groups);
    let count = groups.len() + 1;
    let program = Program { code: Vec::new(), groups: count, slots: 2 * count };
    let mut compiler = Compiler { m, program, groups, classes: HashMap::new() };
    compiler.group(0, tree)?;
    compiler.emit(Instruction::Done);
    Ok(compiler.program)
}

/// Groups are numbered beforehand, since a counted one is compiled many times, or never.
fn number(tree: &Expr, groups: &mut HashMap<*const Expr, usize>) {
    if let Expr::Group(_) = tree {
        groups.insert(tree, groups.len() + 1);
    }
    tree.children_iter().for_each(|child| number(child, groups));
}

struct Compiler<'m, 'a> {
    m: &'m mut Machine<'a>,
    program: Program,
    groups: HashMap<*const Expr, usize>,
    classes: HashMap<*const Expr, Ranges>,
}

impl Compiler<'_, '_> {
    fn here(&self) -> usize {
        self.program.code.len()
    }

    fn emit(&mut self, instruction: Instruction) -> usize {
        self.program.code.push(instruction);
        self.here() - 1
    }

    /// Keeps a place for an instruction that points ahead.
    fn reserve(&mut self) -> usize {
        self.emit(Instruction::Done)
    }

    fn tree(&mut self, tree: &Expr) -> Result<()> {
        self.m.spend(4 * STEP)?;
        let instruction = match tree {
            Expr::Empty => return Ok(()),
            Expr::Literal { val, casei } => {
                self.m.spend(STEP * val.len())?;
                let chars =
                    val.chars().map(|wanted| Instruction::Char { wanted, any_case: *casei });
                self.program.code.extend(chars);
                return Ok(());
            }
            Expr::Concat(parts) => return parts.iter().try_for_each(|part| self.tree(part)),
            Expr::Alt(options) => return self.alternatives(options),
            Expr::Group(inner) => return self.group(self.groups[&(tree as *const _)], inner),
            Expr::Repeat { child, lo, hi, greedy } => return self.repeat(child, *lo, *hi, *greedy),
            Expr::AtomicGroup(inner) => return self.inner(Inner::Atomic, inner),
            Expr::LookAround(inner, look) => return self.look(inner, *look),
            Expr::Conditional { condition, true_branch, false_branch } => {
                return self.conditional(condition, true_branch, false_branch);
            }
            Expr::Any { newline: true, .. } => Instruction::Class([('\0', char::MAX)].into()),
            Expr::Any { .. } => Instruction::Class([('\0', '\t'), ('\x0b', char::MAX)].into()),
            Expr::Delegate { inner, casei } => Instruction::Class(self.class(tree, inner, *casei)?),
            Expr::Assertion(assertion) => Instruction::Assert(*assertion),
            Expr::Backref { group, casei } if *group < self.program.groups => {
                Instruction::Repeated { group: *group, any_case: *casei }
            }
            _ => return Err(invalid()),
        };
        self.emit(instruction);
        Ok(())
    }

    fn class(&mut self, tree: &Expr, source: &str, any_case: bool) -> Result<Ranges> {
        if let Some(ranges) = self.classes.get(&(tree as *const _)) {
            return Ok(ranges.clone());
        }
        // Folding the case of a class can go through all of Unicode.
        let folds = any_case && source.starts_with('[');
        self.m.spend(source.len() * (4 << 10) + if folds { 256 << 10 } else { 0 })?;
        let parsed = ParserBuilder::new().case_insensitive(folds).build().parse(source);
        let ranges: Ranges = match parsed.map_err(|_| invalid())?.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().map(|range| (range.start(), range.end())).collect()
            }
            HirKind::Literal(one) => {
                String::from_utf8_lossy(&one.0).chars().map(|c| (c, c)).collect()
            }
            _ => [].into(),
        };
        Ok(self.classes.entry(tree).or_insert(ranges).clone())
    }

    fn group(&mut self, number: usize, inner: &Expr) -> Result<()> {
        self.emit(Instruction::Save(2 * number));
        self.tree(inner)?;
        self.emit(Instruction::Save(2 * number + 1));
        Ok(())
    }

    fn alternatives(&mut self, options: &[Expr]) -> Result<()> {
        let Some((last, others)) = options.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for option in others {
            let fork = self.reserve();
            self.tree(option)?;
            exits.push(self.reserve());
            self.program.code[fork] = Instruction::Fork(fork + 1, self.here());
        }
        self.tree(last)?;
        for exit in exits {
            self.program.code[exit] = Instruction::Jump(self.here());
        }
        Ok(())
    }

    fn repeat(&mut self, body: &Expr, least: usize, most: usize, greedy: bool) -> Result<()> {
        let endless = most == usize::MAX;
        let optional = if endless { 1 } else { most.checked_sub(least).ok_or_else(invalid)? };
        (0..least).try_for_each(|_| self.tree(body))?;
        let may_stick = !matches!(body, Expr::Any { .. } | Expr::Delegate { .. });
        let slot = self.program.slots;
        self.program.slots += usize::from(may_stick);
        let (mut forks, mut checks) = (Vec::new(), Vec::new());
        for _ in 0..optional {
            forks.push(self.reserve());
            self.program.code.extend(may_stick.then_some(Instruction::Save(slot)));
            self.tree(body)?;
            checks.extend(may_stick.then(|| self.reserve()));
        }
        if endless {
            self.emit(Instruction::Jump(forks[0]));
        }
        let to = self.here();
        for fork in forks {
            let (first, second) = if greedy { (fork + 1, to) } else { (to, fork + 1) };
            self.program.code[fork] = Instruction::Fork(first, second);
        }
        for check in checks {
            self.program.code[check] = Instruction::LeaveIfStuck { slot, to };
        }
        Ok(())
    }

    fn look(&mut self, inner: &Expr, look: LookAround) -> Result<()> {
        use LookAround::*;
        let back = match look {
            LookAhead | LookAheadNeg => 0,
            LookBehind | LookBehindNeg => self.width(inner)?,
        };
        self.inner(Inner::Look { back, wanted: matches!(look, LookAhead | LookBehind) }, inner)
    }

    /// The number of characters that a look-behind matches. As in Python, it must be fixed.
    fn width(&mut self, tree: &Expr) -> Result<usize> {
        self.m.spend(STEP)?;
        match tree {
            Expr::Empty | Expr::Assertion(_) | Expr::LookAround(..) => Ok(0),
            Expr::Any { .. } | Expr::Delegate { .. } => Ok(1),
            Expr::Literal { val, .. } => Ok(val.chars().count()),
            Expr::Group(inner) => self.width(inner),
            Expr::AtomicGroup(inner) => self.width(inner),
            Expr::Repeat { child, lo, hi, .. } if lo == hi => {
                Ok(self.width(child)?.saturating_mul(*lo))
            }
            Expr::Concat(parts) => {
                parts.iter().try_fold(0, |sum, part| Ok(self.width(part)?.saturating_add(sum)))
            }
            Expr::Alt(options) => {
                let widths: Result<Vec<_>> =
                    options.iter().map(|option| self.width(option)).collect();
                let mut widths = widths?;
                widths.dedup();
                if let [width] = widths[..] { Ok(width) } else { Err(invalid()) }
            }
            _ => Err(invalid()),
        }
    }

    fn inner(&mut self, kind: Inner, tree: &Expr) -> Result<()> {
        let start = self.reserve();
        self.tree(tree)?;
        let after = self.emit(Instruction::Done) + 1;
        self.program.code[start] = Instruction::Inner { kind, after };
        Ok(())
    }

    fn conditional(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Result<()> {
        let group = match condition {
            Expr::BackrefExistsCondition { group, .. } if *group < self.program.groups => *group,
            _ => return Err(invalid()),
        };
        let test = self.reserve();
        self.tree(then)?;
        let exit = self.reserve();
        self.tree(otherwise)?;
        self.program.code[test] = Instruction::IfMatched { group, otherwise: exit + 1 };
        self.program.code[exit] = Instruction::Jump(self.here());
        Ok(())
    }
}
