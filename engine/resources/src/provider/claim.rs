//! Exclusive claims: what only one object can have at a time.
//!
//! A type says what its resources claim. When a resource that is being made or changed needs what
//! another has, the engine orders a hand-over: it waits for a holder that is about to give the
//! thing up, has an outgoing one release it, and gives it back if the operation fails.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::field::PLACEHOLDER;

/// Something that only one object can have, such as an address, a range, a port or a name.
///
/// ```
/// use settle_resources::Claim;
///
/// let ip = |text: &str| text.parse().unwrap();
/// let range = Claim::new("a range on lan").between(ip("10.0.0.0"), ip("10.0.1.255"));
/// assert!(range.overlaps(&Claim::new("a range on lan").at(ip("10.0.1.7"))));
/// assert!(!range.overlaps(&Claim::new("a range on wan").at(ip("10.0.1.7"))));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// The thing, in words that can follow "has". Claims meet only if these are the same, in
    /// whichever types.
    pub what: String,
    /// The first and the last of the addresses that it is limited to.
    pub addresses: Option<(IpAddr, IpAddr)>,
    /// The id of the only record that can have it, if the words alone could mean another's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// Whether it tells the holder's object from all others. A new resource of the same type that
    /// claims it then takes that object over, if an update in place will do.
    pub identifies: bool,
    /// Whether the holder's object must be deleted to give it up, and something is lost with that.
    pub deletes: bool,
    /// Whether the cloud takes it from its holder unasked, so that it blocks nothing.
    pub yields: bool,
    /// Whether its holder has only left it in force for a resource that is still to come. It counts
    /// only while no other resource claims it, and does not make it declared. On a need, it
    /// keeps no other resource from needing the same.
    pub provisional: bool,
    /// Whether its holder's object keeps it until it is deleted, though no property asks for it.
    #[serde(skip)]
    pub unstated: bool,
    /// On a need: a holder that has it only by chance gives it up, also after its own turn, and
    /// takes another from here, in its type's own terms.
    pub instead: Option<String>,
    /// On a blocker: whether the cloud deletes its holder's object in the step, so that it is made anew.
    #[serde(skip)]
    pub remakes_holder: bool,
    /// On a blocker: what to tell the user if its holder stays and cannot make way.
    #[serde(skip)]
    pub refusal: Option<String>,
}

impl Claim {
    /// A claim that its holder can give up and take back.
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), ..Self::default() }
    }

    /// Limits it to a range of addresses.
    pub fn between(self, first: IpAddr, last: IpAddr) -> Self {
        Self { addresses: Some((first, last)), ..self }
    }

    /// Limits it to one address.
    pub fn at(self, address: IpAddr) -> Self {
        self.between(address, address)
    }

    /// Limits it to one [record](field@Self::record).
    pub fn of_record(self, id: &str) -> Self {
        Self { record: Some(id.into()), ..self }
    }

    /// Makes it one that [identifies](field@Self::identifies) its holder's object.
    pub fn identifying(self) -> Self {
        Self { identifies: true, ..self }
    }

    /// Makes it one that only a [delete](field@Self::deletes) frees.
    pub fn inseparable(self) -> Self {
        Self { deletes: true, ..self }
    }

    /// Makes it one that [yields](field@Self::yields).
    pub fn yielding(self) -> Self {
        Self { yields: true, ..self }
    }

    /// Whether two objects cannot have one each.
    pub fn overlaps(&self, other: &Self) -> bool {
        (&self.what, &self.record) == (&other.what, &other.record)
            && self.addresses.zip(other.addresses).is_none_or(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }

    /// Whether it names this address.
    pub fn covers(&self, address: IpAddr) -> bool {
        self.addresses.is_some_and(|(first, last)| (first..=last).contains(&address))
    }

    /// Whether it is free of values that a preview [does not know](crate::is_unknown).
    pub fn is_known(&self) -> bool {
        !self.what.contains(PLACEHOLDER)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.addresses {
            None => f.write_str(&self.what),
            Some((first, last)) if first == last => write!(f, "{} ({first})", self.what),
            Some((first, last)) => write!(f, "{} ({first} to {last})", self.what),
        }
    }
}

/// What is about to be done to an object, for which others may have to make way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// It is made, or changed in place.
    Converge,
    /// It gives up [`Run::claims`](super::Run::claims).
    Release,
    /// An update deletes it.
    Delete,
}
