use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, date_time_ymd,
};
use rustls::CertificateError::{
    BadSignature, ExpiredContext, InvalidPurpose, NotValidForNameContext, NotValidYetContext,
    UnknownIssuer,
};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConnection, Connection, Error, ServerConfig, ServerConnection,
};

use super::{Checks, Verifier};

const NAME: &str = "cloud.example";

/// What `openssl req -x509` makes, with a change.
fn authority(change: impl FnOnce(&mut CertificateParams)) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([NAME.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    change(&mut params);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn trusting(authority: &CertifiedIssuer<'_, KeyPair>) -> Verifier {
    Verifier::only(authority.pem().as_bytes()).unwrap()
}

/// Shakes hands in each version of TLS with a server that shows `shown` and signs with `key`.
fn refusals(verifier: Verifier, shown: &CertificateDer<'static>, key: &KeyPair) -> Vec<Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let key = provider.key_provider.load_private_key(key).unwrap();
    let identity = Arc::new(SingleCertAndKey::from(CertifiedKey::new(vec![shown.clone()], key)));
    let client = Arc::new(verifier.client(None).unwrap());
    let handshake = |version| {
        let server = ServerConfig::builder_with_provider(provider.clone());
        let server = server.with_protocol_versions(&[version]).unwrap().with_no_client_auth();
        let server = ServerConnection::new(server.with_cert_resolver(identity.clone()).into());
        let client = ClientConnection::new(client.clone(), NAME.try_into().unwrap());
        let mut ends = [Connection::from(client.unwrap()), Connection::from(server.unwrap())];
        while ends.iter().any(|end| end.is_handshaking()) {
            let mut sent = Vec::new();
            while ends[0].wants_write() {
                ends[0].write_tls(&mut sent).unwrap();
            }
            let mut unread = &sent[..];
            while !unread.is_empty() {
                ends[1].read_tls(&mut unread).unwrap();
                ends[1].process_new_packets()?;
            }
            ends.reverse();
        }
        Ok(())
    };
    [&TLS12, &TLS13].into_iter().filter_map(|version| handshake(version).err()).collect()
}

#[track_caller]
fn assert_refused(refusals: &[Error], is_reason: fn(&CertificateError) -> bool) {
    let fits = |error: &Error| matches!(error, Error::InvalidCertificate(why) if is_reason(why));
    assert!(refusals.len() == 2 && refusals.iter().all(fits), "{refusals:?}");
}

#[test]
fn a_server_may_show_the_trusted_certificate_itself_or_one_that_it_has_signed() {
    let own = authority(|_| {});
    assert_eq!(refusals(trusting(&own), own.der(), own.key()), []);
    let key = KeyPair::generate().unwrap();
    let signed = CertificateParams::new([NAME.to_owned()]).unwrap().signed_by(&key, &own).unwrap();
    assert_eq!(refusals(trusting(&own), signed.der(), &key), []);
}

#[test]
fn the_trusted_certificate_must_be_in_date_and_for_this_server() {
    let with = |change: fn(&mut CertificateParams)| {
        let own = authority(change);
        refusals(trusting(&own), own.der(), own.key())
    };
    let old = with(|it| it.not_after = date_time_ymd(2001, 1, 1));
    assert_refused(&old, |why| matches!(why, ExpiredContext { .. }));
    let early = with(|it| it.not_before = date_time_ymd(2999, 1, 1));
    assert_refused(&early, |why| matches!(why, NotValidYetContext { .. }));
    let nameless = with(|it| it.subject_alt_names.clear());
    assert_refused(&nameless, |why| matches!(why, NotValidForNameContext { .. }));
    let for_clients = with(|it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth]);
    assert_refused(&for_clients, |why| matches!(why, InvalidPurpose));
}

#[test]
fn each_level_of_checks_adds_one_proof() {
    let (nameless, other) = (authority(|it| it.subject_alt_names.clear()), authority(|_| {}));
    let passes = |checks, trusted: &CertifiedIssuer<'_, KeyPair>, key| {
        refusals(Verifier::new(vec![trusted.der().clone()], checks), nameless.der(), key).is_empty()
    };
    for checks in [Checks::Nothing, Checks::Key, Checks::Authority, Checks::Name] {
        assert_eq!(passes(checks, &nameless, other.key()), checks < Checks::Key);
        assert_eq!(passes(checks, &other, nameless.key()), checks < Checks::Authority);
        assert_eq!(passes(checks, &nameless, nameless.key()), checks < Checks::Name);
    }
}

#[test]
fn a_copy_of_the_trusted_certificate_is_of_no_use_without_its_key() {
    let (own, other) = (authority(|_| {}), authority(|_| {}));
    let copied = refusals(trusting(&own), own.der(), other.key());
    assert_refused(&copied, |why| matches!(why, BadSignature));
}

#[test]
fn another_certificate_with_the_same_names_is_trusted_only_if_nothing_is_checked() {
    let (own, other) = (authority(|_| {}), authority(|_| {}));
    for verifier in [trusting(&own), Verifier::system()] {
        let lookalike = refusals(verifier, other.der(), other.key());
        assert_refused(&lookalike, |why| matches!(why, UnknownIssuer));
    }
    assert_eq!(refusals(Verifier::insecure(), other.der(), other.key()), []);
}
