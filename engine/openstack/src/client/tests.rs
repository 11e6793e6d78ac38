use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::json;
use settle_resources::Result;

use super::{
    CALLS_PER_SERVICE, Cloud, Collection, Identity, NEUTRON, NOVA, Successor, Trust, session,
    transport,
};
use crate::credentials::{Credentials, Interface, Login};
use crate::mock::{Answer, LOGIN, Mock, error};

const CREATE: &str = "POST /v2.0/networks";

fn made() -> Answer {
    Answer::Json(201, json!({"network": {"id": "n1"}}))
}

async fn create(cloud: &Cloud) -> Result<String> {
    Ok(cloud.post(NEUTRON, &["networks"]).body(json!({})).object("network").await?.id)
}

#[tokio::test]
async fn many_callers_share_one_login() {
    let mock = Mock::start().await;
    let cloud = mock.on(CREATE, [made()]).cloud();
    let ids = join_all((0..40).map(|_| create(&cloud))).await;
    assert_eq!(ids, vec![Ok("n1".to_owned()); 40]);
    let user = json!({"name": "demo", "domain": {"id": "default"}, "password": "hunter2"});
    let identity = json!({"methods": ["password"], "password": {"user": user}});
    assert_eq!(
        mock.bodies(LOGIN),
        [json!({"auth": {"identity": identity, "scope": {"project": {"id": "p1"}}}})]
    );
}

#[tokio::test]
async fn a_wrong_password_is_sent_once_for_all_who_wait_and_never_shown() {
    let mock = Mock::start().await;
    let cloud =
        mock.on(LOGIN, [error(401, "hunter2 is wrong"), Answer::Json(201, mock.token())]).cloud();
    for failure in
        join_all((0..5).map(|_| cloud.account())).await.into_iter().map(Result::unwrap_err)
    {
        assert!(!failure.transient && failure.message.contains("****** is wrong"), "{failure}");
    }
    assert_eq!(mock.requests(LOGIN).len(), 1);
    assert_eq!(cloud.account().await.unwrap().to_string(), "project p1 in region One");
}

#[tokio::test]
async fn a_refused_token_is_replaced_once() {
    let mock = Mock::start().await;
    let cloud = mock.on(CREATE, [error(401, "expired"), made(), error(401, "no")]).cloud();
    assert_eq!(create(&cloud).await.unwrap(), "n1");
    assert_eq!(create(&cloud).await.unwrap_err().kind, "Unauthorized");
    let tokens = Vec::from_iter(mock.requests(CREATE).into_iter().map(|request| request.token));
    assert_eq!(tokens, ["token-1", "token-2", "token-2", "token-3"]);
}

#[tokio::test]
async fn a_token_at_its_end_is_not_used_again() {
    let mock = Mock::start().await;
    let mut token = mock.token();
    token["token"]["expires_at"] = token["token"]["issued_at"].clone();
    let cloud = mock.ok(LOGIN, token).on(CREATE, [made()]).cloud();
    create(&cloud).await.unwrap();
    create(&cloud).await.unwrap();
    assert_eq!(mock.requests(LOGIN).len(), 2);
}

#[tokio::test]
async fn a_token_without_a_project_is_used_as_it_is() {
    let mock = Mock::start().await;
    let method = Login::Token { token: "given".into() };
    let cloud = Cloud::new(Credentials { method, project: None, ..mock.credentials() }).unwrap();
    assert_eq!(cloud.account().await.unwrap().project_id, "p1");
    assert_eq!(mock.requests("GET /v3/auth/tokens")[0].token, "given");
    assert!(mock.requests(LOGIN).is_empty());
}

#[tokio::test]
async fn a_create_is_sent_once_and_is_transient_unless_it_was_plainly_refused() {
    for (answer, transient) in [
        (Answer::Lost, true),
        (Answer::Text(201, "{\"network\": {\"i"), true),
        (Answer::Json(201, json!({"network": {}})), true),
        (Answer::Text(504, "<h1>Gateway Timeout</h1>"), true),
        (error(500, "oops"), true),
        (error(429, "slow down"), true),
        (error(409, "Cannot do that while it is in task_state spawning"), true),
        (error(409, "Quota exceeded"), false),
        (error(400, "Invalid input"), false),
        (Answer::Redirect("/elsewhere"), false),
    ] {
        let mock = Mock::start().await;
        let failure = create(&mock.on(CREATE, [answer, made()]).cloud()).await.unwrap_err();
        assert_eq!(failure.transient, transient, "{failure}");
        assert_eq!(mock.calls(), [CREATE], "{failure}");
    }
}

#[tokio::test]
async fn silence_ends_in_a_transient_failure() {
    let mock = Mock::start().await;
    let mut cloud = mock.on(CREATE, [Answer::Silent]).cloud();
    cloud.account().await.unwrap();
    Arc::get_mut(&mut cloud.shared).unwrap().transport.timeout = Duration::from_millis(20);
    let failure = create(&cloud).await.unwrap_err();
    assert!(failure.transient && failure.message.ends_with("did not answer in time"), "{failure}");
}

#[tokio::test]
async fn calls_to_one_service_are_limited_and_hold_up_no_other() {
    let mock = Mock::start().await;
    let cloud = mock.on(CREATE, [Answer::Silent]).ok("GET /v2.1/servers", json!({})).cloud();
    let observe = async {
        while mock.requests(CREATE).len() < CALLS_PER_SERVICE {
            tokio::task::yield_now().await;
        }
        cloud.get(NOVA, &["servers"]).send().await.unwrap();
    };
    tokio::select! {
        _ = join_all((0..2 * CALLS_PER_SERVICE).map(|_| create(&cloud))) => panic!("nothing answers them"),
        () = observe => assert_eq!(mock.requests(CREATE).len(), CALLS_PER_SERVICE),
    }
}

#[tokio::test]
async fn an_error_has_the_clouds_words_but_no_secret() {
    let mock = Mock::start().await;
    let cloud = mock.on(CREATE, [error(400, "Bad value\n c2VjcmV0 for token-1.")]).cloud();
    let call = cloud.post(NEUTRON, &["networks"]).secrets(["c2VjcmV0".to_owned()]);
    let failure = call.send().await.unwrap_err();
    assert_eq!(failure.to_string(), "BadRequest: Bad value ****** for ******. (Neutron: HTTP 400)");
}

#[tokio::test]
async fn only_the_service_itself_can_say_that_an_object_is_gone() {
    let mock = Mock::start().await;
    let answers = [error(404, "No such port"), Answer::Text(404, "<h1>Not Found</h1>")];
    let cloud = mock.on("DELETE /v2.0/ports/p", answers).cloud();
    assert_eq!(cloud.delete(NEUTRON, &["ports", "p"]).send_if_present().await, Ok(false));
    assert!(cloud.delete(NEUTRON, &["ports", "p"]).send_if_present().await.is_err());
}

#[tokio::test]
async fn text_cannot_change_the_shape_of_a_url() {
    let mock = Mock::start().await;
    let cloud = mock.cloud();
    for id in ["", ".", "..", ".\t.", "../networks", "a\\b"] {
        let failure = cloud.delete(NEUTRON, &["ports", id]).send().await.unwrap_err();
        assert_eq!(failure.kind, "ValueError");
    }
    assert!(mock.calls().is_empty());

    let route = "GET /v2.0/ports/a%3Fb%23c%252e";
    mock.ok(route, json!({}));
    cloud.get(NEUTRON, &["ports", "a?b#c%2e"]).query("name", "x&id=y").send().await.unwrap();
    assert_eq!(mock.requests(route)[0].query, "name=x%26id%3Dy");
}

#[tokio::test]
async fn a_list_is_read_to_its_end_without_following_links() {
    let mock = Mock::start().await;
    let links = json!([{"rel": "next", "href": format!("{}/elsewhere", mock.url)}]);
    let pages =
        [json!({"ports": [{"id": "a"}], "ports_links": links}), json!({"ports": [{"id": "b"}]})];
    let cloud = mock.on("GET /v2.0/ports", pages.map(|page| Answer::Json(200, page))).cloud();
    let ports = cloud.get(NEUTRON, &["ports"]).query("name", "x").list("ports").await.unwrap();
    assert_eq!(ports, [json!({"id": "a"}), json!({"id": "b"})]);
    assert_eq!(mock.requests("GET /v2.0/ports")[1].query, "name=x&marker=a");
}

#[tokio::test]
async fn the_endpoint_is_chosen_by_region_and_interface() {
    let mock = Mock::start().await;
    let mut token = mock.token();
    let endpoint = |region, interface| json!({"region": region, "interface": interface, "url": format!("{}/{region}/{interface}", mock.url)});
    token["token"]["catalog"][0]["endpoints"] =
        json!([endpoint("One", "public"), endpoint("Two", "public"), endpoint("Two", "internal")]);
    mock.ok(LOGIN, token).on("POST /Two/internal/v2.0/networks", [made()]);
    let cloud = |region: Option<&str>, interface| {
        Cloud::new(Credentials { region: region.map(Into::into), interface, ..mock.credentials() })
            .unwrap()
    };

    assert_eq!(create(&cloud(Some("Two"), Interface::Internal)).await.unwrap(), "n1");
    let unsure = create(&cloud(None, Interface::Public)).await.unwrap_err();
    assert!(unsure.message.ends_with("set OS_REGION_NAME"), "{unsure}");
    let missing = create(&cloud(Some("One"), Interface::Internal)).await.unwrap_err();
    assert_eq!(
        missing.message,
        "The cloud's network service has no internal endpoint for project p1 in region One"
    );
}

#[test]
fn an_auth_url_may_have_its_version_or_not() {
    for path in ["/identity", "/identity/", "/identity/v3", "/identity/v3/"] {
        let url = session::keystone_url(&format!("https://cloud.example{path}")).unwrap();
        assert_eq!(url.as_str().trim_end_matches('/'), "https://cloud.example/identity/v3");
    }
    for url in [
        "cloud.example:5000",
        "file:///x",
        "https://u:hunter2@cloud.example",
        "http://cloud.example/v2.0",
    ] {
        assert!(!session::keystone_url(url).unwrap_err().message.contains("hunter2"));
    }
}

#[test]
fn only_loopback_bypasses_the_proxy() {
    let direct = |url: &str| transport::is_loopback(&url.parse().unwrap());
    assert!(["http://localhost:1", "http://127.0.0.2", "http://[::1]"].into_iter().all(direct));
    assert!(!["http://localhost.example", "http://192.0.2.1"].into_iter().any(direct));
}

#[tokio::test]
async fn a_ca_file_without_certificates_is_refused() {
    let credentials =
        Credentials { ca_pem: Some("hello".into()), ..Mock::start().await.credentials() };
    assert_eq!(
        Cloud::new(credentials).unwrap_err().message,
        "The CA file holds no PEM certificate"
    );
}

fn trust(id: &str) -> Trust {
    let (trustor, trustee) = ("u1".to_owned(), "service".to_owned());
    Trust {
        id: id.to_owned(),
        trustor,
        trustee,
        roles: ["r1".to_owned()].into(),
        allows_redelegation: false,
    }
}

#[tokio::test]
async fn a_trust_stands_for_one_user_with_just_their_roles() {
    let mock = Mock::start().await;
    let made = Answer::Json(201, json!({"trust": {"id": "t1"}}));
    let cloud =
        mock.on("POST /v3/OS-TRUST/trusts", [made, error(403, "no"), error(500, "")]).cloud();
    assert_eq!(cloud.create_trust("service").await, Ok(Some(trust("t1"))));
    assert_eq!(cloud.create_trust("service").await, Ok(None));
    assert!(cloud.create_trust("service").await.unwrap_err().transient);

    let identity = cloud.identity().await.unwrap();
    assert!(trust("t1").stands_for(&identity));
    assert!(!trust("t1").stands_for(&Identity { user_id: "u2".into(), ..identity.clone() }));
    assert!(!trust("t1").stands_for(&Identity { roles: [].into(), ..identity }));
}

#[tokio::test]
async fn only_keystone_itself_can_say_that_a_token_or_a_trust_is_gone() {
    let mock = Mock::start().await;
    let answers = [error(404, "gone"), Answer::Text(404, "no route")];
    mock.on("GET /v3/auth/tokens", answers.clone()).on("DELETE /v3/OS-TRUST/trusts/t1", answers);
    let cloud = mock.cloud();
    assert_eq!(cloud.identify(&"theirs".into()).await, Ok(None));
    cloud.identify(&"theirs".into()).await.unwrap_err();
    cloud.delete_trust(&trust("t1")).await.unwrap();
    cloud.delete_trust(&trust("t1")).await.unwrap_err();
}

struct Next(Arc<Cloud>);

#[async_trait]
impl Successor for Next {
    async fn cloud(&self) -> Result<Arc<Cloud>> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn a_call_whose_trust_is_withdrawn_goes_on_with_its_successor() {
    let mock = Mock::start().await;
    let (welcome, gone) = (Answer::Json(201, mock.token()), error(404, "no such trust"));
    mock.on(LOGIN, [welcome.clone(), gone.clone(), welcome, gone]);
    mock.on(CREATE, [error(401, "revoked"), made()]);
    let [old, new] =
        ["old", "new"].map(|id| Arc::new(Cloud::through(&trust(id), mock.credentials()).unwrap()));
    assert_eq!(create(&old.followed_by(Next(new))).await.unwrap(), "n1");

    let failure = create(&old.followed_by(Next(old.clone()))).await.unwrap_err();
    assert!(failure.message.contains("trust no longer works"), "{failure}");
    let scope = |login: &serde_json::Value| login["auth"]["scope"]["OS-TRUST:trust"]["id"].clone();
    assert_eq!(Vec::from_iter(mock.bodies(LOGIN).iter().map(scope)), ["old", "old", "new", "old"]);
}

#[tokio::test]
async fn a_short_pause_that_a_429_names_is_sat_out_and_a_long_one_is_the_engines() {
    let mock = Mock::start().await;
    let answers = [Answer::SlowDown(0), Answer::Text(204, ""), Answer::SlowDown(60)];
    let cloud = mock.on("POST /v2.0/networks", answers).cloud();
    assert_eq!(cloud.post(NEUTRON, &["networks"]).send().await, Ok(()));
    assert!(cloud.post(NEUTRON, &["networks"]).send().await.unwrap_err().transient);
    assert_eq!(mock.calls().len(), 3);
}

#[tokio::test]
async fn credentials_with_a_trust_log_in_to_it() {
    let mock = Mock::start().await;
    let given = Credentials { trust_id: Some("t1".into()), ..mock.credentials() };
    assert!(Cloud::new(given.clone()).unwrap_err().message.contains("not to both"));
    for method in [given.method.clone(), Login::Token { token: "unscoped".into() }] {
        let cloud = Cloud::new(Credentials { method, project: None, ..given.clone() }).unwrap();
        cloud.account().await.unwrap();
    }
    let scopes = mock.bodies(LOGIN).into_iter().map(|login| login["auth"]["scope"].clone());
    assert_eq!(Vec::from_iter(scopes), vec![json!({"OS-TRUST:trust": {"id": "t1"}}); 2]);
}

#[tokio::test]
async fn what_a_filter_finds_without_regard_to_case_is_not_taken_for_the_name() {
    let mock = Mock::start().await;
    let listed = json!([{"id": "1", "name": "Shop"}, {"id": "2", "name": "shop"}]);
    mock.ok("GET /v2.0/networks", json!({"networks": listed}));
    let cloud = mock.ok("GET /v3/projects", json!({"projects": listed})).cloud();
    assert_eq!(Collection::NETWORKS.resolve(&cloud, "shop").await.unwrap(), "2");
    let missing = Collection::NETWORKS.resolve(&cloud, "SHOP").await.unwrap_err();
    assert_eq!(missing.kind, "EntityNotFound");
    assert_eq!(cloud.keystone_id("project", "shop").await.unwrap(), "2");

    mock.ok("GET /v3/users", json!({"users": [{"id": "3", "name": "Ren\u{e9}"}]}));
    assert_eq!(cloud.keystone_id("user", "ren\u{e9}").await.unwrap(), "3");
    assert_eq!(cloud.keystone_id("user", "Rene").await.unwrap_err().kind, "EntityNotFound");
}
