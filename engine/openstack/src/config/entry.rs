//! One cloud's settings, gathered from the files into one flat map.
//!
//! Each of these goes on top of those before it: the cloud's profile, `clouds.yaml`, `secure.yaml`,
//! and the values of its region.

use settle_template::{Map, Value, python};

use super::files::{load, locate};
use super::{Result, Var, bad_key};
use crate::credentials::CredentialsError;

/// The keys that count for more beside `auth` than under it. For all others it is the reverse.
const OUTER_WINS: [&str; 12] = [
    "auth_token",
    "domain_id",
    "domain_name",
    "project_domain_id",
    "project_domain_name",
    "project_id",
    "project_name",
    "tenant_id",
    "tenant_name",
    "token",
    "user_domain_id",
    "user_domain_name",
];

/// What else may be under `auth`. A misspelled key would leave the login with another project.
const INNER: [&str; 24] = [
    "application_credential_id",
    "application_credential_name",
    "application_credential_secret",
    "auth_type",
    "auth_url",
    "cacert",
    "default_domain",
    "default_domain_id",
    "default_domain_name",
    "endpoint_type",
    "identity_api_version",
    "include_catalog",
    "insecure",
    "interface",
    "password",
    "reauthenticate",
    "region_name",
    "system_scope",
    "trust_id",
    "unscoped",
    "user_id",
    "user_name",
    "username",
    "verify",
];

pub(super) struct Entry {
    pub(super) settings: Map,
    /// A key under `auth` that no supported login has.
    pub(super) stray: Option<String>,
}

pub(super) fn read(var: Var<'_>, name: &str) -> Result<Entry> {
    let own = own(var, name)?;
    let mut settings = profile(var, name, &own)?;
    // A cloud that names a region has no use for its profile's.
    if ["region_name", "regions"].iter().any(|key| given(&own, key).is_some()) {
        settings.retain(|key, _| key != "region_name" && key != "regions");
    }
    merge(&mut settings, &own);
    enter_region(&mut settings, name, var("OS_REGION_NAME"))?;

    let auth = match settings.remove("auth").unwrap_or_default() {
        Value::Object(auth) => auth,
        Value::Null => Map::new(),
        _ => return Err(bad_key(name, "auth", "must be a map")),
    };
    let mut stray = None;
    for (key, value) in auth.into_iter().filter(|(_, value)| is_given(value)) {
        let outer_wins = OUTER_WINS.contains(&key.as_str());
        let yields = outer_wins || (key == "region_name");
        if !outer_wins && !INNER.contains(&key.as_str()) {
            stray.get_or_insert(key);
        } else if !yields || given(&settings, &key).is_none() {
            settings.insert(key, value);
        }
    }
    Ok(Entry { settings, stray })
}

/// What `clouds.yaml` and `secure.yaml` say of it.
fn own(var: Var<'_>, name: &str) -> Result<Map> {
    let files = [
        locate(var, Some("OS_CLIENT_CONFIG_FILE"), "clouds"),
        locate(var, Some("OS_CLIENT_SECURE_FILE"), "secure"),
    ];
    let mut hint = None;
    let mut merged: Option<Map> = None;
    for path in files.into_iter().flatten() {
        let clouds = load(&path)?["clouds"].as_object().cloned().unwrap_or_default();
        if let Some(cloud) = clouds.get(name) {
            merge(merged.get_or_insert_default(), cloud.as_object().unwrap_or(&Map::new()));
        }
        hint.get_or_insert_with(|| {
            format!("{} has {:?}", path.display(), Vec::from_iter(clouds.keys()))
        });
    }
    merged.ok_or_else(|| CredentialsError::UnknownCloud {
        name: name.to_owned(),
        hint: hint.unwrap_or_else(|| {
            "found no clouds.yaml in this folder, ~/.config/openstack or /etc/openstack".to_owned()
        }),
    })
}

fn profile(var: Var<'_>, name: &str, own: &Map) -> Result<Map> {
    let mut settings = Map::new();
    let Some(wanted) = given(own, "profile").or(given(own, "cloud")).map(python::to_text) else {
        return Ok(settings);
    };
    let file = locate(var, None, "clouds-public").map(|path| load(&path)).transpose()?;
    let found = file.as_ref().and_then(|file| file["public-clouds"][&wanted].as_object());
    let found = found.ok_or_else(|| {
        let problem = format!(
            "is {wanted:?}, which no clouds-public.yaml has. Settle has no vendors' profiles and \
             fetches none; write its settings into that file, or in its place"
        );
        bad_key(name, "profile", problem)
    })?;
    merge(&mut settings, found);
    Ok(settings)
}

/// Sets `region_name` to the region that is `asked` for or else the first, and adds its values.
fn enter_region(settings: &mut Map, cloud: &str, asked: Option<String>) -> Result<()> {
    // It once was a list, or names with commas between them.
    let named = given(settings, "region_name")
        .map(|names| python::to_text(names.get(0).unwrap_or(names)))
        .and_then(|names| names.split(',').next().map(str::to_owned));
    let listed = settings.remove("regions").unwrap_or_default();
    let regions = regions(&listed).ok_or_else(|| {
        bad_key(cloud, "regions", "must be a list of names, or of maps with a name and values")
    })?;
    let names = Vec::from_iter(regions.iter().map(|(name, _)| name));
    let region = match (asked, named, names.first()) {
        (Some(asked), _, Some(_)) if !names.contains(&&asked) => {
            let problem = format!("has {names:?}, and OS_REGION_NAME is {asked:?}");
            return Err(bad_key(cloud, "regions", problem));
        }
        (None, Some(named), Some(&first)) if named != *first => {
            let problem = format!(
                "is {named:?}, but other clients take the first of its regions, {first:?}; set \
                 OS_REGION_NAME, or remove one of the two"
            );
            return Err(bad_key(cloud, "region_name", problem));
        }
        (asked, named, first) => asked.or(named).or(first.map(|&name| name.clone())),
    };
    if let Some((_, values)) = regions.iter().find(|(name, _)| Some(name) == region.as_ref()) {
        merge(settings, values);
    }
    settings.insert("region_name".to_owned(), region.into());
    Ok(())
}

/// Each region's name and values.
fn regions(listed: &Value) -> Option<Vec<(String, Map)>> {
    let region = |region: &Value| match region {
        Value::Object(fields) => {
            let values = given(fields, "values")
                .map_or(Some(Map::new()), |values| values.as_object().cloned());
            let is_plain = fields.keys().all(|key| key == "name" || key == "values");
            given(fields, "name").filter(|_| is_plain).map(python::to_text).zip(values)
        }
        Value::Array(_) | Value::Null => None,
        name => Some((python::to_text(name), Map::new())),
    };
    if listed.is_null() {
        Some(Vec::new())
    } else {
        listed.as_array()?.iter().map(region).collect()
    }
}

/// Lays one map on another, at every depth. A hyphen in a key counts as an underscore.
fn merge(below: &mut Map, above: &Map) {
    for (key, value) in above {
        let slot = below.entry(key.replace('-', "_")).or_insert(Value::Null);
        match value {
            Value::Object(above) => {
                let mut inner = slot.as_object().cloned().unwrap_or_default();
                merge(&mut inner, above);
                *slot = inner.into();
            }
            // A key that was left blank must not take away the project that another file names.
            Value::Null => {}
            value => *slot = value.clone(),
        }
    }
}

pub(super) fn given<'a>(settings: &'a Map, key: &str) -> Option<&'a Value> {
    settings.get(key).filter(|value| is_given(value))
}

fn is_given(value: &Value) -> bool {
    !value.is_null() && value != ""
}
