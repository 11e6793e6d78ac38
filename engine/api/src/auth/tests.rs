//! Authentication against a mock of Keystone.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, HeaderName, Method, StatusCode},
    response::IntoResponse,
};
use futures::future::join_all;
use serde_json::json;
use settle_openstack::{Credentials, Identity, Interface, Login, Principal};

use super::{Auth, AuthError, Caller, Role, tokens};

/// It reads a token as a list of roles in project `p1`. A few special words change the answer.
#[derive(Default)]
struct Keystone {
    validations: AtomicUsize,
    /// The status to give to everything, if not zero.
    forced_status: AtomicU16,
}

async fn answer(
    State(keystone): State<Arc<Keystone>>,
    method: Method,
    headers: HeaderMap,
) -> impl IntoResponse {
    let subject = headers.get("x-subject-token").map_or("", |token| token.to_str().unwrap());
    let words = Vec::from_iter(subject.split(','));
    let has = |word| words.contains(&word);
    keystone.validations.fetch_add(usize::from(method == Method::GET), SeqCst);
    let status = match keystone.forced_status.load(SeqCst) {
        0 if has("bad") => StatusCode::NOT_FOUND,
        0 => StatusCode::OK,
        forced_status => StatusCode::from_u16(forced_status).unwrap(),
    };
    let body = json!({"token": {
        "issued_at": "2001-01-01T00:00:00Z",
        "expires_at": if has("ending") { "2001-01-01T01:00:00Z" } else { "2999-01-01T00:00:00Z" },
        "user": {"id": "u1", "name": "demo"},
        "project": (!has("no-project")).then(|| json!({"id": "p1"})),
        "is_admin_project": has("local").then_some(false),
        "roles": Vec::from_iter(words.iter().map(|role| json!({"id": role, "name": role}))),
    }});
    (status, [("x-subject-token", "service-token")], body.to_string())
}

async fn keystone() -> (Arc<Keystone>, Credentials) {
    let keystone = Arc::<Keystone>::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let user = Principal::Id { id: "service".into() };
    let service = Credentials {
        auth_url: format!("http://{}", listener.local_addr().unwrap()),
        method: Login::Password { user, password: "hunter2".into() },
        project: Some(Principal::Id { id: "services".into() }),
        region: None,
        interface: Interface::Internal,
        ca_pem: None,
        insecure: false,
        trust_id: None,
        client_pem: None,
        overrides: [].into(),
    };
    let app = Router::new().fallback(answer).with_state(keystone.clone());
    tokio::spawn(axum::serve(listener, app).into_future());
    (keystone, service)
}

async fn start() -> (Arc<Keystone>, Auth) {
    let (keystone, service) = keystone().await;
    (keystone, Auth::keystone(service, Default::default()).await.unwrap())
}

fn header(name: &'static str, value: &str) -> HeaderMap {
    HeaderMap::from_iter([(HeaderName::from_static(name), value.as_bytes().try_into().unwrap())])
}

async fn read(auth: &Auth, token: &str) -> Result<Caller, AuthError> {
    auth.authorize(&header("x-auth-token", token), None, (Role::Reader, "")).await
}

#[tokio::test]
async fn a_role_allows_what_it_should_and_only_where_it_should() {
    let (_, auth) = start().await;
    let (reads, writes, all) = (Some(Role::Reader), Some(Role::Member), Some(Role::Admin));
    for (token, in_own, in_other) in [
        ("reader", reads, None),
        ("member", writes, None),
        ("_member_", writes, None),
        ("reader,Member", writes, None),
        ("admin", all, all),
        ("admin,local", writes, None),
        ("admin,no-project", None, None),
        ("heat_stack_user,service", None, None),
    ] {
        for (project, most) in [(None, in_own), (Some("p1"), in_own), (Some("p2"), in_other)] {
            for role in [Role::Reader, Role::Member, Role::Admin] {
                let case = format!("{token} in {project:?} with {role:?}");
                match auth.authorize(&header("x-auth-token", token), project, (role, "")).await {
                    Ok(caller) => {
                        assert!(Some(role) <= most, "{case}");
                        assert_eq!(caller.project(), project.unwrap_or("p1"), "{case}");
                        assert_eq!(caller.is_admin(), most == all, "{case}");
                    }
                    Err(AuthError::Forbidden(_)) => assert!(Some(role) > most, "{case}"),
                    Err(other) => panic!("{case}: {other:?}"),
                }
            }
        }
    }
}

#[tokio::test]
async fn a_token_comes_in_either_header_and_nonsense_never_reaches_keystone() {
    let (keystone, auth) = start().await;
    for headers in [
        HeaderMap::new(),
        header("x-auth-token", ""),
        header("x-auth-token", "é"),
        header("x-auth-token", &"member,".repeat(2000)),
        header("authorization", "Basic member"),
        header("x-roles", "admin"),
    ] {
        let outcome = auth.authorize(&headers, None, (Role::Reader, "")).await;
        assert!(matches!(outcome, Err(AuthError::Unauthenticated(_))), "{outcome:?}");
    }
    assert_eq!(keystone.validations.load(SeqCst), 0);
    auth.authorize(&header("authorization", "bearer member"), None, (Role::Member, ""))
        .await
        .unwrap();
    assert!(auth.challenge().unwrap().starts_with("Keystone uri=\"http://127.0.0.1:"));
}

#[tokio::test]
async fn many_calls_with_one_token_cost_one_validation() {
    for (token, good) in [("member", true), ("bad", false)] {
        let (keystone, auth) = start().await;
        let mut outcomes = join_all((0..20).map(|_| read(&auth, token))).await;
        outcomes.push(read(&auth, token).await);
        assert!(outcomes.iter().all(|outcome| outcome.is_ok() == good));
        assert_eq!(keystone.validations.load(SeqCst), 1);
    }
}

#[tokio::test]
async fn an_expired_token_is_validated_again() {
    let (keystone, auth) = start().await;
    read(&auth, "member,ending").await.unwrap();
    keystone.forced_status.store(404, SeqCst);
    assert_eq!(read(&auth, "member,ending").await.unwrap_err(), tokens::bad_token());
}

#[test]
fn no_validation_outlives_its_token_or_half_a_minute() {
    let now = SystemTime::now();
    let good_for = |seconds| {
        Ok(Arc::new(Identity {
            user_id: String::new(),
            user_name: String::new(),
            project_id: None,
            roles: [].into(),
            is_admin_project: true,
            expires_at: now + Duration::from_secs(seconds),
        }))
    };
    let unknown = Err(AuthError::Unavailable(String::new()));
    let validations = [good_for(3600), good_for(7), Err(tokens::bad_token()), unknown];
    assert_eq!(
        validations.map(|validation| tokens::lifetime(&validation, now).as_secs()),
        [30, 7, 5, 1]
    );
}

#[tokio::test]
async fn trouble_at_keystone_or_with_our_own_login_is_not_blamed_on_the_caller() {
    for status in [401, 403, 500, 503] {
        let (keystone, auth) = start().await;
        keystone.forced_status.store(status, SeqCst);
        let outcome = read(&auth, "member").await;
        assert!(matches!(outcome, Err(AuthError::Unavailable(_))), "{status}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_wrong_service_login_stops_the_start_and_an_outage_does_not() {
    let (keystone, service) = keystone().await;
    let token = Credentials { method: Login::Token { token: "admin".into() }, ..service.clone() };
    assert!(
        Auth::keystone(token, Default::default())
            .await
            .unwrap_err()
            .message
            .contains("with a password")
    );
    keystone.forced_status.store(401, SeqCst);
    assert!(
        Auth::keystone(service.clone(), Default::default())
            .await
            .unwrap_err()
            .message
            .contains("Cannot log in")
    );
    keystone.forced_status.store(503, SeqCst);
    let auth = Auth::keystone(service, Default::default()).await.unwrap();
    keystone.forced_status.store(0, SeqCst);
    read(&auth, "reader").await.unwrap();
}

#[tokio::test]
async fn a_request_carries_the_callers_token_and_nothing_else() {
    let (_, service) = keystone().await;
    let auth = Auth::keystone(service.clone(), Default::default()).await.unwrap();
    let caller = read(&auth, "member,s3cret").await.unwrap();
    let request = caller.request("id".into(), None).unwrap();
    // The whole token, since its words are also the names of its roles.
    assert!(!format!("{auth:?} {caller:?} {request:?}").contains("member,s3cret"));
    let method = Login::Token { token: "member,s3cret".into() };
    assert_eq!(request.credentials, Some(Credentials { method, project: None, ..service.clone() }));
    assert_eq!(
        (&*request.project, request.user.as_ref().map(|it| &*it.name)),
        ("p1", Some("demo"))
    );
    assert!(matches!(caller.request("id".into(), Some(service)), Err(AuthError::Forbidden(_))));
}

#[tokio::test]
async fn without_authentication_anyone_acts_where_they_say() {
    let (_, offered) = keystone().await;
    for (named, project) in [(None, "default"), (Some(""), "default"), (Some("p2"), "p2")] {
        let caller =
            Auth::none().authorize(&HeaderMap::new(), named, (Role::Admin, "")).await.unwrap();
        let request = caller.request("id".into(), Some(offered.clone())).unwrap();
        assert_eq!((&*request.project, request.user), (project, None));
        assert_eq!(request.credentials.as_ref(), Some(&offered));
    }
}
