//! Choosing each parameter's value.

use indexmap::IndexMap;

use super::{Bound, Identity, Parameter, Parameters, pseudo};
use crate::environment::Section;
use crate::error::quoted;
use crate::{Environment, Error, ErrorKind, Partial, Template, Value, limits};

impl Template {
    /// Gives each parameter the first value that is not null among `given`, the environment's
    /// `parameters`, its `parameter_defaults` and the template's default.
    ///
    /// A given value with holes stays unknown, and so do the pseudo-parameters and the facade
    /// without `identity`. That lets a nested template be checked before the resources that feed it
    /// exist.
    ///
    /// ```
    /// use indexmap::IndexMap;
    /// use settle_template::{Environment, Template, Value};
    ///
    /// let text = "
    /// heat_template_version: wallaby
    /// parameters:
    ///   count: {type: number, default: 1}
    ///   password: {type: string, hidden: true}";
    /// let template = Template::parse("web.yaml", text)?;
    /// let environment = Environment::parse("env.yaml", "parameters: {count: '3'}")?;
    /// let given = IndexMap::from([("password".to_owned(), Value::from("s3cret").into())]);
    ///
    /// let parameters = template.bind(&given, &environment, None)?;
    /// assert_eq!(parameters.get("count"), Some(&Value::from(3)));
    /// assert_eq!(parameters.shown()["password"], "******");
    /// # Ok::<(), settle_template::Error>(())
    /// ```
    pub fn bind(
        &self,
        given: &IndexMap<String, Partial>,
        env: &Environment,
        identity: Option<&Identity>,
    ) -> Result<Parameters, Error> {
        self.check_names(given, env)?;
        let mut bound = IndexMap::new();
        for (name, value) in pseudo::values(self.version, identity) {
            bound.insert(name.to_owned(), Bound { value, declaration: Parameter::pseudo() });
        }
        let mut missing = Vec::new();
        for (name, declaration) in &self.parameters {
            if let Some(fault) = &declaration.default_fault
                && !env.parameter_defaults.contains_key(name)
            {
                return Err(fault.clone().in_file(&self.file));
            }
            let mut declaration = declaration.clone();
            declaration.hidden |= env.encrypted_param_names.contains(name);
            let value = match given.get(name).map(Partial::known) {
                Some(None) => None,
                known => match choose(name, &declaration, known.flatten(), env) {
                    Ok(None) => {
                        missing.push((name, declaration.position));
                        continue;
                    }
                    chosen => chosen
                        .map_err(|error| error.at(declaration.position).in_file(&self.file))?,
                },
            };
            bound.insert(name.clone(), Bound { value, declaration });
        }
        // All are named at once, so that nobody has to find them one run at a time.
        if let [(first, position), others @ ..] = missing.as_slice() {
            let mut message = format!("parameter {} has no value and no default", quoted(first));
            if !others.is_empty() {
                message +=
                    &format!("; the same goes for {}", list(others.iter().map(|other| other.0)));
            }
            let error = Error::new(ErrorKind::UserParameterMissing, message);
            return Err(error.at(*position).in_file(&self.file));
        }
        let facade = identity.is_none().then_some(Partial::Unknown);
        Ok(Parameters { file: self.file.clone(), bound, facade, effort: Default::default() })
    }

    /// Refuses a value for a parameter that is not declared.
    fn check_names(
        &self,
        given: &IndexMap<String, Partial>,
        env: &Environment,
    ) -> Result<(), Error> {
        let mut names = given.keys().chain(env.parameters.keys());
        let Some(name) = names.find(|name| !self.parameters.contains_key(*name)) else {
            return Ok(());
        };
        let advice = match crate::suggestion(name, self.parameters.keys().map(String::as_str)) {
            guess if guess.is_empty() => {
                format!("; the template has {}", list(self.parameters.keys()))
            }
            guess => guess,
        };
        let message =
            format!("parameter {} is given a value, but is not declared{advice}", quoted(name));
        let error = Error::new(ErrorKind::UnknownUserParameter, message);
        Err(env.locate(Section::Parameters, name, error).in_file(&self.file))
    }
}

/// The first value that is not null, converted and checked.
fn choose(
    name: &str,
    declaration: &Parameter,
    given: Option<&Value>,
    env: &Environment,
) -> Result<Option<Value>, Error> {
    let candidates = [
        (given, None),
        (env.parameters.get(name), Some(Section::Parameters)),
        (env.parameter_defaults.get(name), Some(Section::Defaults)),
        (declaration.default.as_ref(), None),
    ];
    let mut candidates =
        candidates.into_iter().filter_map(|(value, section)| Some((value?, section)));
    let Some((value, section)) = candidates.find(|(value, _)| !value.is_null()) else {
        return Ok(None);
    };
    limits::check_depth(value)?;
    declaration.accept(value).map(Some).map_err(|why| {
        let error = Error::invalid(format!("parameter {} is invalid: {why}", quoted(name)));
        match section {
            Some(section) => env.locate(section, name, error),
            None => error,
        }
    })
}

/// Names for a message, which stays short however many there are.
fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 20;
    let count = names.len();
    let shown = names.take(SHOWN).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    match count {
        0 => "none".to_owned(),
        1..=SHOWN => shown,
        _ => format!("{shown} and {} more", count - SHOWN),
    }
}
