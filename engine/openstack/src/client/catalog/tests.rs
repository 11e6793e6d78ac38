use serde_json::{Value, json};

use crate::client::{CINDER, Cloud, GLANCE, HEAT, NEUTRON, NOVA, Service};
use crate::credentials::{Credentials, Interface, Override};
use crate::mock::{LOGIN, Mock};

/// Each is a type, a region, an interface and a path.
async fn with_catalog(endpoints: &[[&str; 4]]) -> Mock {
    let mock = Mock::start().await;
    let entry = |[kind, region, interface, path]: &[&str; 4]| {
        let url = format!("{}{path}", mock.url);
        json!({"type": kind, "endpoints": [{"region": region, "interface": interface, "url": url}]})
    };
    let mut token = mock.token();
    token["token"]["catalog"] = Value::from_iter(endpoints.iter().map(entry));
    mock.ok(LOGIN, token);
    mock
}

/// The path that a call for `things` goes to.
async fn path(
    mock: &Mock,
    cloud: &Cloud,
    service: &'static Service,
    region: Option<&str>,
) -> String {
    let failure = cloud.get(service, &["things"]).region(region).send().await.unwrap_err();
    assert_eq!(failure.kind, "Imateapot", "{failure}");
    mock.calls().pop().unwrap().replace("GET ", "")
}

#[tokio::test]
async fn an_endpoint_may_have_any_version_or_none_and_the_project_or_not() {
    for (service, listed, expected) in [
        (NEUTRON, &["", "/", "/v2.0", "/v2.0/", "/v2", "/v2.0/p1"][..], "/v2.0"),
        (NEUTRON, &["/v1/network", "/v1/network/v2.0"], "/v1/network/v2.0"),
        (GLANCE, &["/image", "/image/v2/", "/image/v1", "/image/v2/p1"], "/image/v2"),
        (NOVA, &["", "/v2.1", "/v2.1/", "/v2", "/v2/"], "/v2.1"),
        (NOVA, &["/p1", "/v2.1/p1", "/v2/p1/"], "/v2.1/p1"),
        (CINDER, &["/volume", "/volume/v3", "/volume/v2"], "/volume/v3"),
        (CINDER, &["/volume/p1", "/volume/v3/p1", "/volume/v2/p1"], "/volume/v3/p1"),
        (HEAT, &["", "/v1", "/v1/", "/p1", "/v1/p1"], "/v1/p1"),
        (HEAT, &["/v1/far"], "/v1/far"),
    ] {
        for listed in listed {
            let mock = with_catalog(&[[service.catalog_type, "One", "public", listed]]).await;
            let path = path(&mock, &mock.cloud(), service, None).await;
            assert_eq!(path, format!("{expected}/things"), "{} at {listed}", service.title);
        }
    }
}

#[tokio::test]
async fn a_services_newest_type_is_preferred_wherever_the_catalog_has_it() {
    let old = ["volume", "One", "public", "/old/v1/p1"];
    for (catalog, expected) in [
        (&[old][..], "/old/v3/p1/things"),
        (&[old, ["volumev3", "One", "public", "/new/v3/p1"]], "/new/v3/p1/things"),
    ] {
        let mock = with_catalog(catalog).await;
        assert_eq!(path(&mock, &mock.cloud(), CINDER, None).await, expected);
    }
}

#[tokio::test]
async fn an_override_holds_for_its_service_in_its_own_region() {
    let mock = with_catalog(&[
        ["orchestration", "One", "public", "/one"],
        ["orchestration", "Two", "public", "/two"],
        ["network", "One", "public", "/public"],
        ["network", "One", "internal", "/internal"],
    ])
    .await;
    let at = |path| Override::Url(format!("{}{path}", mock.url));
    let overrides = [
        ("orchestration".into(), at("/own/v1/%(project_id)s")),
        ("image".into(), at("/unlisted")),
        ("identity".into(), at("/keystone")),
        ("network".into(), Override::Interface(Interface::Internal)),
    ];
    let (region, overrides) = (Some("One".into()), overrides.into());
    let credentials = Credentials { region, overrides, ..mock.credentials() };
    let cloud = Cloud::new(credentials.clone()).unwrap();
    for (service, region, expected) in [
        (HEAT, None, "/own/v1/p1/things"),
        (HEAT, Some("One"), "/own/v1/p1/things"),
        (HEAT, Some("Two"), "/two/v1/p1/things"),
        (GLANCE, None, "/unlisted/v2/things"),
        (NEUTRON, None, "/internal/v2.0/things"),
    ] {
        assert_eq!(path(&mock, &cloud, service, region).await, expected);
    }
    mock.ok("GET /keystone/v3/users", json!({"users": [{"id": "u2", "name": "ann"}]}));
    assert_eq!(cloud.keystone_id("user", "ann").await.unwrap(), "u2");

    // A worker in one region carries on with a stack of another.
    let cloud = Cloud::new(credentials.in_region(Some("Two".into()))).unwrap();
    assert_eq!(path(&mock, &cloud, HEAT, None).await, "/two/v1/p1/things");
}

#[tokio::test]
async fn an_override_that_could_have_no_effect_is_refused() {
    let mock = Mock::start().await;
    for (service, url) in
        [("nova", "http://127.0.0.1:1"), ("compute", "http://u:hunter2@127.0.0.1:1")]
    {
        let overrides = [(service.into(), Override::Url(url.into()))].into();
        let failure = Cloud::new(Credentials { overrides, ..mock.credentials() }).unwrap_err();
        assert!(failure.message.contains(service) && !failure.message.contains("hunter2"));
    }
}
