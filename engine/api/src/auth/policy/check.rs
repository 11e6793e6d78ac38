//! The language of oslo.policy's rules.
//!
//! A check that cannot be evaluated here is refused when it is read, so that no rule means less than
//! its author thinks.

use settle_openstack::Identity;

/// Deeper rules are refused, so that reading and evaluating one cannot exhaust a stack.
const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Check {
    Constant(bool),
    Role(String),
    Rule(String),
    Equal(Fact, Expected),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// What is known of a caller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fact {
    UserId,
    ProjectId,
    Roles,
    IsAdmin,
    IsAdminProject,
    /// A token that is scoped to a project has neither a system's scope nor a domain's.
    OtherScope,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expected {
    Text(String),
    /// The project that the request acts in.
    Project,
}

/// What a rule is evaluated for.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) identity: &'a Identity,
    pub(super) project: &'a str,
    pub(super) is_admin: bool,
}

impl Check {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = Vec::new();
        for word in text.split_whitespace() {
            let inner = word.trim_start_matches('(');
            tokens.extend((inner.len()..word.len()).map(|_| "("));
            let atom = inner.trim_end_matches(')');
            tokens.extend((!atom.is_empty()).then_some(atom));
            tokens.extend((atom.len()..inner.len()).map(|_| ")"));
        }
        if tokens.is_empty() {
            return Ok(Self::Constant(true));
        }
        tokens.reverse();
        let check = any(&mut tokens, 0)?;
        tokens.pop().map_or(Ok(check), |token| Err(format!("{token} is out of place")))
    }

    /// Calls `each` with this check, and with every check within it.
    pub(super) fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Self)) {
        each(self);
        match self {
            Self::Not(inner) => inner.visit(each),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.visit(each)),
            _ => {}
        }
    }

    /// `rule` evaluates another rule by its name.
    pub(super) fn holds(&self, subject: Subject<'_>, rule: &dyn Fn(&str) -> bool) -> bool {
        let identity = subject.identity;
        match self {
            Self::Constant(value) => *value,
            Self::Role(name) => identity.has_role(name),
            Self::Rule(name) => rule(name),
            Self::Not(inner) => !inner.holds(subject, rule),
            Self::All(parts) => parts.iter().all(|part| part.holds(subject, rule)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(subject, rule)),
            Self::Equal(fact, expected) => {
                let expected = match expected {
                    Expected::Text(text) => text,
                    Expected::Project => subject.project,
                };
                let python = |flag| if flag { "True" } else { "False" };
                match fact {
                    Fact::UserId => identity.user_id == expected,
                    Fact::ProjectId => identity.project_id.as_deref() == Some(expected),
                    Fact::Roles => identity.roles.iter().any(|role| role.name == expected),
                    Fact::IsAdmin => python(subject.is_admin) == expected,
                    Fact::IsAdminProject => python(identity.is_admin_project) == expected,
                    Fact::OtherScope => expected == "None",
                }
            }
        }
    }
}

fn takes(tokens: &mut Vec<&str>, word: &str) -> bool {
    tokens.pop_if(|token| token.eq_ignore_ascii_case(word)).is_some()
}

fn any(tokens: &mut Vec<&str>, depth: usize) -> Result<Check, String> {
    let mut parts = vec![all(tokens, depth)?];
    while takes(tokens, "or") {
        parts.push(all(tokens, depth)?);
    }
    Ok(Check::Any(parts))
}

fn all(tokens: &mut Vec<&str>, depth: usize) -> Result<Check, String> {
    let mut parts = vec![single(tokens, depth)?];
    while takes(tokens, "and") {
        parts.push(single(tokens, depth)?);
    }
    Ok(Check::All(parts))
}

fn single(tokens: &mut Vec<&str>, depth: usize) -> Result<Check, String> {
    if depth > DEEPEST {
        return Err(format!("it is nested more than {DEEPEST} deep"));
    }
    if takes(tokens, "not") {
        return Ok(Check::Not(single(tokens, depth + 1)?.into()));
    }
    if takes(tokens, "(") {
        let inner = any(tokens, depth + 1)?;
        return if takes(tokens, ")") {
            Ok(inner)
        } else {
            Err("a parenthesis is not closed".into())
        };
    }
    atom(tokens.pop().ok_or("it ends too early")?)
}

fn atom(token: &str) -> Result<Check, String> {
    let (kind, value) = match token {
        "@" | "!" => return Ok(Check::Constant(token == "@")),
        _ => token
            .split_once(':')
            .ok_or_else(|| format!("{token} is no check, such as role:admin"))?,
    };
    let expected = match value {
        "%(project_id)s" => Expected::Project,
        _ if value.contains("%(") => {
            return Err(format!(
                "{token} needs something of its target, and only %(project_id)s is known"
            ));
        }
        _ => Expected::Text(value.to_owned()),
    };
    let fact = match (kind, &expected) {
        ("role", Expected::Text(name)) => return Ok(Check::Role(name.clone())),
        ("rule", Expected::Text(name)) => return Ok(Check::Rule(name.clone())),
        ("user_id" | "user", _) => Fact::UserId,
        ("project_id" | "tenant", _) => Fact::ProjectId,
        ("roles", _) => Fact::Roles,
        ("is_admin", _) => Fact::IsAdmin,
        ("is_admin_project", _) => Fact::IsAdminProject,
        ("system_scope" | "domain_id", _) => Fact::OtherScope,
        _ => return Err(format!("checks of the kind {kind} are not supported")),
    };
    Ok(Check::Equal(fact, expected))
}
