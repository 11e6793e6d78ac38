use std::path::Path;

use serde_json::json;
use settle_resources::Result;

use super::{Credentials, Interface, Login, Principal};

const PASSWORD: [(&str, &str); 5] = [
    ("OS_AUTH_URL", "http://127.0.0.1:5000"),
    ("OS_USERNAME", "demo"),
    ("OS_PASSWORD", "hunter2"),
    ("OS_PROJECT_NAME", "shop"),
    ("OS_USER_DOMAIN_NAME", "Staff"),
];

const CLOUDS: &str = "
clouds:
  east:
    auth: {auth_url: 'http://127.0.0.1:1/v3', user_id: u1, project_id: 42}
    region_name: East
    interface: internal
    verify: false
";

/// Later variables win.
fn discover(vars: &[&[(&str, &str)]]) -> Result<Option<Credentials>, String> {
    let vars = vars.concat();
    let var = |name: &str| vars.iter().rfind(|(key, _)| *key == name).map(|(_, v)| (*v).to_owned());
    Credentials::discover(&var, None).map_err(|error| error.to_string())
}

fn home(clouds: &str, secure: &str) -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".config/openstack");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("clouds.yaml"), clouds).unwrap();
    std::fs::write(folder.join("secure.yaml"), secure).unwrap();
    home
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn the_stored_form_is_fixed() {
    let stored = json!({
        "auth_url": "http://127.0.0.1:5000",
        "method": {
            "type": "password",
            "user": {"name": "demo", "domain": {"name": "Staff"}},
            "password": "hunter2",
        },
        "project": {"name": "shop", "domain": {"id": "default"}},
        "region": null,
        "interface": "public",
        "ca_pem": null,
        "insecure": false,
    });
    let credentials = discover(&[&PASSWORD]).unwrap().unwrap();
    assert_eq!(json!(credentials), stored);
    assert_eq!(serde_json::from_value::<Credentials>(stored).unwrap(), credentials);
}

#[test]
fn debug_shows_no_secret() {
    let shown = format!("{:?}", discover(&[&PASSWORD]));
    assert!(shown.contains("demo") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn no_settings_mean_no_cloud() {
    assert_eq!(discover(&[&[("OS_AUTH_URL", ""), ("OS_REGION_NAME", "East")]]), Ok(None));
    assert_eq!(discover(&[&PASSWORD, &[("OS_AUTH_TYPE", "none")]]), Ok(None));
}

#[test]
fn a_bad_setting_is_named() {
    for (setting, message) in [
        (("OS_PASSWORD", ""), "OS_PASSWORD is not set"),
        (("OS_AUTH_URL", ""), "OS_AUTH_URL is not set"),
        (("OS_AUTH_TYPE", "v3oidcpassword"), "OS_AUTH_TYPE is \"v3oidcpassword\"; use"),
        (("OS_INTERFACE", "side"), "OS_INTERFACE is \"side\"; use"),
        (("OS_INSECURE", "perhaps"), "OS_INSECURE is \"perhaps\"; use"),
        (("OS_CACERT", "no-such.pem"), "cannot read no-such.pem"),
    ] {
        let error = discover(&[&PASSWORD, &[setting]]).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn an_application_credential_takes_no_project() {
    let extra = [("OS_APPLICATION_CREDENTIAL_ID", "a1"), ("OS_APPLICATION_CREDENTIAL_SECRET", "s")];
    let credentials = discover(&[&PASSWORD, &extra]).unwrap().unwrap();
    let method =
        Login::ApplicationCredential { credential: "a1".into(), user: None, secret: "s".into() };
    assert_eq!((credentials.method, credentials.project), (method, None));
}

#[test]
fn a_named_cloud_joins_both_files_and_ignores_stray_variables() {
    let home = home(CLOUDS, "clouds: {east: {auth: {password: 12345}}}");
    let found = discover(&[&PASSWORD, &[("OS_CLOUD", "east"), ("HOME", text(home.path()))]]);
    let expected = Credentials {
        auth_url: "http://127.0.0.1:1/v3".into(),
        method: Login::Password {
            user: Principal::Id { id: "u1".into() },
            password: "12345".into(),
        },
        project: Some(Principal::Id { id: "42".into() }),
        region: Some("East".into()),
        interface: Interface::Internal,
        ca_pem: None,
        insecure: true,
    };
    assert_eq!(found, Ok(Some(expected)));
}

#[test]
fn an_unknown_cloud_lists_the_known_ones() {
    let home = home(CLOUDS, "{}");
    let error = discover(&[&[("OS_CLOUD", "west"), ("HOME", text(home.path()))]]).unwrap_err();
    assert!(error.contains("\"west\"") && error.ends_with("clouds.yaml has [\"east\"]"), "{error}");
}

#[test]
fn a_broken_file_is_not_quoted() {
    let home = home(CLOUDS, "clouds:\n  east: {password: *hunter2}");
    let error = discover(&[&[("OS_CLOUD", "east"), ("HOME", text(home.path()))]]).unwrap_err();
    assert!(error.ends_with("secure.yaml:2: not valid YAML"), "{error}");
}
