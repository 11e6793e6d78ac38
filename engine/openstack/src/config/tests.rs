use std::path::Path;

use serde_json::{Value, json};
use settle_resources::Result;

use crate::credentials::{Credentials, Interface, Login, Principal};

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
        (("OS_SYSTEM_SCOPE", "all"), "OS_SYSTEM_SCOPE is not supported"),
        (("OS_TRUST_ID", "t1"), "OS_TRUST_ID cannot go with a project"),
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
        trust_id: None,
        client_pem: None,
        overrides: [].into(),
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

const LOGIN: &str = "auth_url: 'http://127.0.0.1:1', username: u, password: p";

/// The stored form of the cloud `c`, with these keys under and beside its `auth`.
fn cloud(auth: &str, rest: &str, vars: &[(&str, &str)]) -> Result<Value, String> {
    let home = home(&format!("clouds: {{c: {{auth: {{{LOGIN}, {auth}}}, {rest}}}}}"), "");
    let profiles =
        "public-clouds: {acme: {auth: {project_id: theirs}, regions: [P, Q], interface: admin}}";
    for (name, text) in
        [(".config/openstack/clouds-public.yaml", profiles), ("a.pem", "A"), ("b.pem", "B")]
    {
        std::fs::write(home.path().join(name), text).unwrap();
    }
    discover(&[&[("OS_CLOUD", "c"), ("HOME", text(home.path()))], vars]).map(|found| json!(found))
}

#[test]
fn a_cloud_has_the_values_of_its_region_on_top_of_those_of_its_profile() {
    let regions = "regions: [{name: A, values: {project_id: in-a}}, {name: B, values: {auth: {project-id: in-b}}}, C]";
    for (rest, asked, expected) in [
        (regions, "", ["A", "in-a", "public"]),
        (regions, "B", ["B", "in-b", "public"]),
        (regions, "C", ["C", "own", "public"]),
        ("region_name: 'A,B'", "", ["A", "own", "public"]),
        ("region_name: A", "B", ["B", "own", "public"]),
        ("profile: acme", "", ["P", "own", "admin"]),
        ("profile: acme, region_name: A, interface: internalURL", "", ["A", "own", "internal"]),
    ] {
        let found = cloud("project_id: own", rest, &[("OS_REGION_NAME", asked)]).unwrap();
        assert_eq!([&found["region"], &found["project"]["id"], &found["interface"]], expected);
    }
    assert_eq!(cloud("", "profile: acme", &[]).unwrap()["project"]["id"], "theirs");
}

#[test]
fn what_a_worker_needs_is_in_the_stored_form() {
    let endpoints = "region_name: A, volumev3_endpoint_override: 'http://{region_name}.example/v3', \
        network_endpoint_type: internalURL, image_endpoint: 'http://glance.example'";
    let overrides = json!({
        "block-storage": {"url": "http://A.example/v3"},
        "image": {"url": "http://glance.example"},
        "network": {"interface": "internal"},
    });
    for (auth, rest, key, expected) in [
        ("trust_id: t1", "", "trust_id", json!("t1")),
        ("", "cacert: ~/a.pem", "ca_pem", json!("A")),
        ("", "verify: ~/b.pem", "ca_pem", json!("B")),
        ("", "verify: false, cacert: absent.pem", "insecure", json!(true)),
        ("", "cert: ~/a.pem, key: ~/b.pem", "client_pem", json!("B\nA")),
        ("", endpoints, "overrides", overrides),
    ] {
        let stored = cloud(auth, rest, &[]).unwrap();
        assert_eq!(stored[key], expected);
        assert_eq!(json!(serde_json::from_value::<Credentials>(stored.clone()).unwrap()), stored);
    }
}

#[test]
fn a_key_that_would_send_calls_elsewhere_is_refused_by_name() {
    for (auth, rest, key) in [
        ("system_scope: all", "", "system_scope"),
        ("domain_name: Staff", "", "domain_name"),
        ("trust_id: t1, project_id: p1", "", "trust_id"),
        ("projectname: shop", "", "auth.projectname"),
        ("client_id: c", "auth_type: v3oidcpassword", "auth_type"),
        ("", "profile: unheard-of", "profile"),
        ("", "regions: A", "regions"),
        ("", "regions: [{name: A, value: {}}]", "regions"),
        ("", "regions: [A, B], region_name: B", "region_name"),
        ("", "region_name: A, compute_region_name: B", "compute_region_name"),
        ("", "network_service_name: other", "network_service_name"),
        ("", "volume_service_type: 'acme:disks'", "volume_service_type"),
        ("", "interface: [internal, public]", "interface"),
        ("", "has_network: false", "has_network"),
        ("", "image_endpoint_override: 'http://{zone}.example'", "image_endpoint_override"),
    ] {
        let error = cloud(auth, rest, &[]).unwrap_err();
        assert!(error.starts_with(&format!("{key} of cloud \"c\" ")), "{error}");
    }
    let error = cloud("", "regions: [A]", &[("OS_REGION_NAME", "a")]).unwrap_err();
    assert_eq!(error, r#"regions of cloud "c" has ["A"], and OS_REGION_NAME is "a""#);
    let idle = "identity_api_version: 3, image_format: raw, metric_region_name: B, networks: []";
    assert_eq!(cloud("", idle, &[]), cloud("", "", &[]));
    let later = cloud("", "dns_region_name: B", &[]).unwrap()["overrides"]["dns"]["refused"].take();
    assert!(later.as_str().unwrap().starts_with("dns_region_name of cloud"), "{later}");
}

#[test]
fn the_variables_have_the_same_settings_under_the_sdks_name_for_them() {
    let home = home(CLOUDS, "");
    let more = [
        ("OS_CLOUD", "envvars"),
        ("HOME", text(home.path())),
        ("OS_COMPUTE_ENDPOINT_OVERRIDE", "http://nova.example"),
    ];
    let found = json!(discover(&[&PASSWORD, &more]).unwrap());
    assert_eq!(found["overrides"], json!({"compute": {"url": "http://nova.example"}}));
}
