//! The parameters that every stack has without declaring them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::template::PSEUDO_PARAMETERS;
use crate::{Value, Version};

/// Heat gives every stack this `AWS::Region`, wherever it is.
const REGION: &str = "ap-southeast-1";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');

/// What a stack knows about itself: the values of the pseudo-parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// `OS::stack_id`
    pub stack_id: String,
    /// `OS::stack_name`
    pub stack_name: String,
    /// `OS::project_id`
    pub project_id: String,
}

impl Identity {
    /// `AWS::StackId`
    pub fn arn(&self) -> String {
        let [project, name, id] = [&self.project_id, &self.stack_name, &self.stack_id]
            .map(|part| utf8_percent_encode(part, RESERVED));
        format!("arn:openstack:heat::{project}:stacks/{name}/{id}")
    }
}

/// Those of a version, each with its value if that is known.
pub(super) fn values(
    version: Version,
    identity: Option<&Identity>,
) -> [(&'static str, Option<Value>); 3] {
    let own = |part: fn(&Identity) -> String| identity.map(|identity| part(identity).into());
    let name = own(|it| it.stack_name.clone());
    let [id_key, project_key, name_key] = PSEUDO_PARAMETERS;
    if version.is_hot() {
        [
            (id_key, own(|it| it.stack_id.clone())),
            (project_key, own(|it| it.project_id.clone())),
            (name_key, name),
        ]
    } else {
        [
            ("AWS::StackId", own(Identity::arn)),
            ("AWS::StackName", name),
            ("AWS::Region", Some(REGION.into())),
        ]
    }
}
