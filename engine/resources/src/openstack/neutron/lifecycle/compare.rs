//! Comparing an object with new properties.

use settle_template::{Map, Value};

use super::Lifecycle;
use super::steps::bad_status;
use crate::openstack::Cloud;
use crate::openstack::compare::{as_wanted, next_update, normalize};
use crate::openstack::neutron::drift::fulfils;
use crate::openstack::neutron::entity::Entity;
use crate::openstack::neutron::request;
use crate::openstack::steps::{has_worked, in_error, kept_in_error};
use crate::{Failure, Finding, Held, Instance};

impl<E: Entity> Lifecycle<E> {
    pub(super) async fn examine(
        &self,
        cloud: &Cloud,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        let object = match self.object(cloud, &held.instance).await? {
            Some(object) => object,
            // A rollback makes it again.
            None if held.instance.data.contains_key(super::RELEASED) => Value::Null,
            None => return Ok(Finding::Gone),
        };
        let defect = bad_status(&object);
        if defect.is_some() && !has_worked(&held.instance) {
            return Ok(Finding::NeverWorked);
        }
        let actual = match object {
            Value::Null => Map::new(),
            _ => self.actual(cloud, &held.instance, &object, wanted).await?,
        };
        normalize(&self.schema, cloud, held, wanted, &actual).await?;
        if let Some(run) = next_update(self, held, wanted) {
            if let Some(status) = defect {
                let cause = in_error(status, "Unknown");
                return Err(kept_in_error(E::COLLECTION.one, &run.instance, cause));
            }
            self.entity.validate_update(&run, &object)?;
        }
        Ok(Finding::Usable)
    }

    /// The properties that no update can change, as the object has them.
    async fn actual(
        &self,
        cloud: &Cloud,
        instance: &Instance,
        object: &Value,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let is_fixed = |key: &str| {
            self.schema.properties.iter().any(|it| it.name() == key && !it.is_updatable())
        };
        let fields = object.as_object().cloned().unwrap_or_default();
        let mut actual = request::in_template_terms(E::RENAMES, fields);
        actual.retain(|key, _| is_fixed(key));
        if is_fixed("value_specs")
            && request::value_specs(wanted).all(|(key, spec)| fulfils(&object[key], spec))
        {
            actual.extend(as_wanted(wanted, &["value_specs"]));
        }
        actual.extend(self.entity.actual(cloud, instance, object, wanted).await?);
        Ok(actual)
    }
}
