//! Carrying a state through an export and an adoption.
//!
//! A state repeats its properties, in whatever form functions have given to hidden values. So an export
//! with masks has none of a masked property, and an adoption takes that from the template again.

use settle_resources::{Adoption, Descriptor, Exported, Failure, Instance, Result};
use settle_template::{MASK, Map};

use super::ResourceType;
use crate::state::{self, Stored};

impl Adoption for ResourceType {
    fn export(&self, instance: &Instance) -> Map {
        state::exported(instance)
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        instance.data.clone_from(exported.data);
        let is_masked = instance.data.shift_remove(Descriptor::MASKED).is_some();
        let (Stored::Known(mut known), true) = (Stored::read(&instance.data)?, is_masked) else {
            return Ok(());
        };
        let config = self.kind.config(&instance.properties)?;
        let attributes = known.object.state.as_object_mut().into_iter().flatten();
        for (name, value) in attributes.filter(|it| state::has_mask(it.1)) {
            if config[name].is_null() {
                return Err(Failure::invalid(format!(
                    "the export has {MASK} in its {name}, which the template does not give. Adopt the file that abandon writes"
                )));
            }
            value.clone_from(&config[name]);
        }
        instance.data.extend(self.data(known.object.clone(), false));
        instance.data.extend(Stored::Known(known).into_data());
        Ok(())
    }
}
