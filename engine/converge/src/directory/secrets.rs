//! The secrets in configs and deployments.
//!
//! Those that a client has made carry no marks, so all that they hold may be secret.

use serde_json::Value;
use settle_resources::Catalog;
use settle_resources::guest::{Config, Deployment};
use settle_schema::{Entry, EntryKind, Resource};
use settle_template::{MASK, Marks};

use super::{Directory, Held};
use crate::Result;
use crate::sensitivity::url::holds_token;
use crate::sensitivity::{CONFIGS, PROPERTIES, Sensitivity};

impl Held<'_> {
    fn sensitivity(&self) -> Sensitivity {
        match self {
            Self::By(resource) => Sensitivity::stored(resource).unwrap_or_else(Sensitivity::total),
            Self::Own(_) => Sensitivity::total(),
        }
    }

    /// The marks of its config, in the form that clients read.
    fn config_marks(&self, catalog: &Catalog) -> Marks {
        let own = self.sensitivity();
        match self {
            Self::By(it) if catalog.secrets(&it.implementation).is_config() => {
                attributes(catalog, it, &own).part("show").clone()
            }
            // A deployment's config has the URL for its signal among its inputs.
            Self::By(it) => {
                let (rest, name) =
                    (attributes(catalog, it, &own), own.held(it).part("name").clone());
                let parts = [("config", rest.clone()), ("options", rest), ("name", name)];
                Marks::of(parts).and(&Marks::Whole.under(&["inputs"]))
            }
            Self::Own(_) => {
                Marks::of(["config", "options", "inputs"].map(|key| (key, Marks::Whole)))
            }
        }
    }
}

fn attributes(catalog: &Catalog, resource: &Resource, own: &Sensitivity) -> Marks {
    catalog
        .secrets(&resource.implementation)
        .attributes(&own.held(resource), own.marks.part(CONFIGS).any())
}

/// Masks what is marked, and any secret URL that a user or a guest has put elsewhere.
fn mask(marks: &Marks, value: &mut Value) {
    Marks::found(value, &holds_token).and(marks).mask(value);
}

impl Directory {
    /// Whether the config with this id holds a secret, and which. Other texts name no config.
    pub(crate) async fn sensitivity_of_config(&self, id: &str) -> Result<Sensitivity> {
        let entry = self.entry(EntryKind::Config, id).await?;
        let view = |_: &Entry, held: Held<'_>| {
            Some(Sensitivity {
                marks: held.config_marks(self.engine.catalog()),
                ..held.sensitivity()
            })
        };
        Ok(self.read(entry.as_slice(), view).await?.pop().unwrap_or_default())
    }

    /// The config that an entry stands for. A reader gets it without its secrets.
    pub(crate) fn config_of(&self, held: &Held<'_>) -> Option<Config> {
        let mut config = held.config()?;
        if self.engine.is_for_reader() {
            let marks = held.config_marks(self.engine.catalog());
            mask(marks.part("config"), &mut config.config);
            config.options.values_mut().for_each(|option| mask(marks.part("options"), option));
            for input in &mut config.inputs {
                for key in ["default", "value"] {
                    input.get_mut(key).into_iter().for_each(|it| mask(marks.part("inputs"), it));
                }
            }
            for (key, text) in [("name", &mut config.name), ("group", &mut config.group)] {
                text.iter_mut()
                    .filter(|_| marks.part(key).any())
                    .for_each(|it| MASK.clone_into(it));
            }
        }
        Some(config)
    }

    /// The same for a deployment.
    pub(crate) fn deployment_of(&self, held: &Held<'_>) -> Option<Deployment> {
        let mut deployment = held.deployment()?;
        if self.engine.is_for_reader() {
            let own = held.sensitivity();
            let (given, sent) = match held {
                Held::By(it) => (own.held(it), attributes(self.engine.catalog(), it, &own)),
                Held::Own(_) => (own.marks.part(PROPERTIES).clone(), Marks::Whole),
            };
            for (name, value) in deployment.input_values.iter_mut().flatten() {
                mask(given.part("input_values").part(name), value);
            }
            for (name, value) in deployment.output_values.iter_mut().flatten() {
                mask(if name == "deploy_status_code" { &Marks::None } else { &sent }, value);
            }
            // The reason for a failure quotes the outputs.
            let reason = &mut deployment.status_reason;
            let is_free_text = deployment.status == "FAILED" || matches!(held, Held::Own(_));
            if !reason.is_empty() && is_free_text && (sent.any() || holds_token(reason)) {
                MASK.clone_into(reason);
            }
        }
        Some(deployment)
    }
}
