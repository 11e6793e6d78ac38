//! The versions of the language: two in CloudFormation's format, and those of HOT. Each is known by
//! a date, and the later ones also by a release name.

use std::fmt;

/// A version of the language. Those of HOT are named for the OpenStack release that brought them.
/// Within a format, a greater one has all that a lesser one has, unless it removes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// 2012-12-12, which is CloudFormation's format without conditions
    HeatFormat,
    /// 2010-09-09, CloudFormation's format
    AwsFormat,
    /// 2013-05-23
    Icehouse,
    /// 2014-10-16
    Juno,
    /// 2015-04-30
    Kilo,
    /// 2015-10-15
    Liberty,
    /// 2016-04-08
    Mitaka,
    /// 2016-10-14
    Newton,
    /// 2017-02-24
    Ocata,
    /// 2017-09-01
    Pike,
    /// 2018-03-02
    Queens,
    /// 2018-08-31
    Rocky,
    /// 2021-04-16
    Wallaby,
}

impl Version {
    /// Every version, oldest first.
    pub const ALL: [Self; 13] = [
        Self::AwsFormat,
        Self::HeatFormat,
        Self::Icehouse,
        Self::Juno,
        Self::Kilo,
        Self::Liberty,
        Self::Mitaka,
        Self::Newton,
        Self::Ocata,
        Self::Pike,
        Self::Queens,
        Self::Rocky,
        Self::Wallaby,
    ];

    /// The section in which a template names this version.
    pub fn section(self) -> &'static str {
        match self {
            Self::HeatFormat => "HeatTemplateFormatVersion",
            Self::AwsFormat => "AWSTemplateFormatVersion",
            _ => "heat_template_version",
        }
    }

    /// Whether it is a version of HOT, and not in CloudFormation's format.
    pub fn is_hot(self) -> bool {
        self >= Self::Icehouse
    }

    /// The date by which a template asks for this version.
    pub fn date(self) -> &'static str {
        self.spellings().0
    }

    /// The name that a template may use in place of the date.
    pub fn name(self) -> Option<&'static str> {
        self.spellings().1
    }

    /// The version with this date or name.
    pub fn find(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.date() == text || version.name() == Some(text))
    }

    fn spellings(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::HeatFormat => ("2012-12-12", None),
            Self::AwsFormat => ("2010-09-09", None),
            Self::Icehouse => ("2013-05-23", None),
            Self::Juno => ("2014-10-16", None),
            Self::Kilo => ("2015-04-30", None),
            Self::Liberty => ("2015-10-15", None),
            Self::Mitaka => ("2016-04-08", None),
            Self::Newton => ("2016-10-14", Some("newton")),
            Self::Ocata => ("2017-02-24", Some("ocata")),
            Self::Pike => ("2017-09-01", Some("pike")),
            Self::Queens => ("2018-03-02", Some("queens")),
            Self::Rocky => ("2018-08-31", Some("rocky")),
            Self::Wallaby => ("2021-04-16", Some("wallaby")),
        }
    }

    /// Those of `keys` that this version has, given the version that brought each.
    pub(crate) fn keys(self, keys: &[(&'static str, Self)]) -> Vec<&'static str> {
        keys.iter().filter(|(_, since)| *since <= self).map(|(key, _)| *key).collect()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.date())
    }
}
