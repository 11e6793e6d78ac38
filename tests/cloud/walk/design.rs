//! What a stack is to hold. Every design makes a valid template, and few values are to choose from,
//! so that one design often wants what the one before has given to another resource.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// There are two of each: lanes, routers, ports, floating IPs, volumes and servers.
pub(super) const TWO: [usize; 2] = [0, 1];

/// A network, its subnet, and the interface that joins that to a router.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lane {
    /// The second byte of its addresses.
    pub(super) block: u8,
    pub(super) prefix: u8,
    /// The last byte of its gateway's address.
    pub(super) gateway: u8,
    pub(super) router: usize,
}

/// How a port or a server's own card gets its address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Address {
    Any,
    OnSubnet,
    /// With this last byte.
    Fixed(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Port {
    pub(super) lane: usize,
    pub(super) address: Address,
    /// The last byte of its MAC address.
    pub(super) mac: Option<u8>,
    pub(super) is_grouped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Card {
    Port(usize),
    Own(usize, Address),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Server {
    pub(super) exists: bool,
    pub(super) card: Card,
    pub(super) version: u8,
    pub(super) is_grouped: bool,
}

/// Where a floating IP leads, and which resource says so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binding {
    None,
    PortId(usize),
    Association(usize),
    ToServer(usize),
}

/// Which server has a volume, and which resource says so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mount {
    None,
    Attachment(usize),
    Mapped(usize),
    Boot(usize),
}

/// Where a rule or a route is declared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    None,
    /// Among the group's rules, or in a set of routes.
    Listed,
    /// In a resource of its own, which for a rule has this description.
    Own(u8),
}

#[derive(Clone, Debug)]
pub(super) struct Design {
    pub(super) lanes: [Lane; 2],
    /// For each router, whether its gateway is a resource of its own.
    pub(super) gateways: [bool; 2],
    pub(super) ports: [Port; 2],
    pub(super) servers: [Server; 2],
    pub(super) bindings: [Binding; 2],
    pub(super) mounts: [Mount; 2],
    pub(super) rules: [Form; 2],
    /// One for each lane.
    pub(super) routes: [Form; 2],
    /// How often each resource has been renamed.
    renames: BTreeMap<String, u8>,
    /// The resources that are each in a nested stack.
    pub(super) nested: BTreeSet<String>,
}

const MOVABLE: [&str; 7] =
    ["subnet", "interface", "port", "association", "attachment", "rule", "route"];
const FIXED: [&str; 8] =
    ["net", "router", "gateway", "floating", "volume", "server", "set", "group"];

impl Design {
    pub(super) fn random(random: &mut StdRng) -> Self {
        let mut design = Self {
            lanes: TWO.map(|at| Lane { block: at as u8 + 1, prefix: 24, gateway: 1, router: 0 }),
            gateways: [false; 2],
            ports: TWO.map(|at| Port {
                lane: 0,
                address: Address::Fixed(10 + at as u8),
                mac: None,
                is_grouped: false,
            }),
            servers: TWO.map(|at| Server {
                exists: at == 0,
                card: Card::Port(at),
                version: 0,
                is_grouped: false,
            }),
            bindings: [Binding::PortId(0), Binding::Association(1)],
            mounts: [Mount::Attachment(0), Mount::None],
            rules: [Form::Listed, Form::Own(0)],
            routes: [Form::Own(0), Form::None],
            renames: BTreeMap::new(),
            nested: BTreeSet::new(),
        };
        (0..6).for_each(|_| drop(design.edit(random)));
        design
    }

    /// The present name of a resource.
    pub(super) fn name(&self, kind: &str, at: usize) -> String {
        let key = format!("{kind}{at}");
        format!("{key}_{}", self.renames.get(&key).unwrap_or(&0))
    }

    /// The lane and the address of a server's card.
    pub(super) fn place(&self, card: Card) -> (usize, Address) {
        match card {
            Card::Port(at) => (self.ports[at].lane, self.ports[at].address),
            Card::Own(lane, address) => (lane, address),
        }
    }

    pub(super) fn address(&self, lane: usize, host: u8) -> String {
        format!("10.{}.0.{host}", self.lanes[lane].block)
    }

    /// Makes one change that leaves it valid, and tells it.
    pub(super) fn edit(&mut self, random: &mut StdRng) -> String {
        loop {
            let mut next = self.clone();
            let told = next.change(random);
            if next.is_valid() && format!("{next:?}") != format!("{self:?}") {
                *self = next;
                return told;
            }
        }
    }

    fn change(&mut self, random: &mut StdRng) -> String {
        let [at, other] = [(); 2].map(|()| random.random_range(0..2));
        let address = *[
            Address::Any,
            Address::OnSubnet,
            Address::Fixed(10),
            Address::Fixed(11),
            Address::Fixed(12),
        ]
        .choose(random)
        .unwrap();
        let form = *[Form::None, Form::Listed, Form::Own(0), Form::Own(1)].choose(random).unwrap();
        macro_rules! set {
            ($place:expr, $($values:expr),+) => {{
                $place = *[$($values),+].choose(random).unwrap();
                format!("{} = {:?}", stringify!($place).replace("[at]", &at.to_string()).replace("self.", ""), $place)
            }};
        }
        macro_rules! swap {
            ($($list:ident)*) => {{
                $(self.$list.swap(0, 1);)*
                format!("swap {}", stringify!($($list)*))
            }};
        }
        match random.random_range(0..26) {
            0 => set!(self.lanes[at].block, 1, 2, 3),
            1 => set!(self.lanes[at].prefix, 23, 24, 25),
            2 => set!(self.lanes[at].gateway, 1, 126),
            3 => set!(self.lanes[at].router, other),
            4 => set!(self.gateways[at], true, false),
            5 => set!(self.ports[at].lane, other),
            6 => set!(self.ports[at].address, address),
            7 => set!(self.ports[at].mac, None, Some(1), Some(2)),
            8 => set!(self.ports[at].is_grouped, true, false),
            9 => set!(self.servers[at].exists, true, false),
            10 => set!(self.servers[at].card, Card::Port(other), Card::Own(other, address)),
            11 => set!(self.servers[at].version, 0, 1),
            12 => set!(self.servers[at].is_grouped, true, false),
            13 => set!(
                self.bindings[at],
                Binding::None,
                Binding::PortId(other),
                Binding::Association(other),
                Binding::ToServer(other)
            ),
            14 => set!(
                self.mounts[at],
                Mount::None,
                Mount::Attachment(other),
                Mount::Mapped(other),
                Mount::Boot(other)
            ),
            15 => set!(self.rules[at], form),
            16 => set!(self.routes[at], form),
            17 => swap!(ports),
            18 => swap!(bindings),
            19 => swap!(mounts),
            20 if random.random() => swap!(lanes),
            20 => swap!(servers),
            21..=23 => {
                let key =
                    format!("{}{at}", [&MOVABLE[..], &FIXED].concat().choose(random).unwrap());
                *self.renames.entry(key.clone()).or_default() += 1;
                format!("rename {key}")
            }
            _ => {
                let key = format!("{}{at}", MOVABLE.choose(random).unwrap());
                let is_nested = !self.nested.remove(&key) && self.nested.insert(key.clone());
                format!("move {key} {} a nested stack", if is_nested { "into" } else { "out of" })
            }
        }
    }

    fn is_valid(&self) -> bool {
        let cards = Vec::from_iter(self.servers.iter().filter(|it| it.exists).map(|it| it.card));
        let own = cards.iter().filter(|card| matches!(card, Card::Own(..))).copied();
        let places = TWO.map(Card::Port).into_iter().chain(own).map(|card| self.place(card));
        let ends = self.bindings.iter().filter_map(|binding| match *binding {
            Binding::None => None,
            Binding::PortId(port) | Binding::Association(port) => Some((Some(port), None)),
            Binding::ToServer(at) => match self.servers[at].card {
                Card::Port(port) => Some((Some(port), None)),
                Card::Own(..) => Some((None, Some(at))),
            },
        });
        let needed = self.mounts.iter().filter_map(|mount| mount.server());
        let needed = needed.chain(
            self.bindings
                .iter()
                .filter_map(|it| if let Binding::ToServer(at) = it { Some(*at) } else { None }),
        );
        self.lanes[0].block != self.lanes[1].block
            && are_distinct(places.filter(|(_, address)| matches!(address, Address::Fixed(_))))
            && are_distinct(self.ports.iter().filter_map(|port| port.mac))
            && are_distinct(cards.iter().filter(|card| matches!(card, Card::Port(_))))
            && are_distinct(ends)
            && are_distinct(self.mounts.iter().filter(|mount| matches!(mount, Mount::Boot(_))))
            && Vec::from_iter(needed).iter().all(|&at| self.servers[at].exists)
    }
}

impl Mount {
    pub(super) fn server(self) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Attachment(at) | Self::Mapped(at) | Self::Boot(at) => Some(at),
        }
    }
}

fn are_distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> bool {
    let items = Vec::from_iter(items);
    items.iter().enumerate().all(|(at, item)| !items[..at].contains(item))
}
