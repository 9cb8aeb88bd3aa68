//! Publishing and withdrawing learnwares.

use std::collections::BTreeSet;

use graven_domain::access::Role;
use graven_domain::market::Packed;
use graven_domain::market::island::{Island, IslandCommand, IslandEvent};
use graven_domain::market::learnware::{Learnware, LearnwareCommand, LearnwareEvent, Listing, Live};
use graven_domain::market::tags::folded;
use graven_domain::pack::Owner;
use graven_domain::{Event, Position};
use graven_sketches::check_layout;
use graven_store::Appended;
use graven_values::{Code, Error, FeatureMap, Hash, IslandId, Layout, LearnwareId, Name, OrFail, Result};

use super::scaling;
use crate::session::{answer, find};
use crate::{Principal, Session, WriteOptions, Written, pack};

/// With fewer features, the columns alone do not say what the data is about.
const TELLING_FEATURES: usize = 3;
const SIZES: [(u64, &str); 3] = [(1 << 20, "small"), (100 << 20, "medium"), (u64::MAX, "large")];

pub struct Publication {
    pub listing: Listing,
    pub sketch: Packed,
    pub destination: Destination,
    pub replaces: Option<LearnwareId>,
}

pub enum Destination {
    Join(IslandId),
    Found(Layout),
}

pub struct Published {
    pub learnware: LearnwareId,
    pub founded: bool,
    pub replaced: Option<LearnwareId>,
}

impl Session {
    pub fn publish(&self, publication: Publication, options: WriteOptions) -> Result<Written<Published>> {
        let market = self.as_publisher()?;
        let appended = match market.repeated(&options)? {
            Some(first) => first,
            None => market.admit(publication, self.principal.clone(), &options)?,
        };
        self.look_again();
        let Written { position, value: learnware } = answer(&appended, |event| match event {
            Event::Learnware(id, LearnwareEvent::LearnwarePublished { .. }) => Some(id),
            _ => None,
        })?;
        if let Err(error) = market.rescale_if_due(learnware) {
            tracing::warn!("the island keeps its scale for now: {error}");
        }
        let founded = find(&appended, |event| {
            matches!(event, Event::Island(_, IslandEvent::IslandFounded { .. })).then_some(())
        })?;
        let replaced = find(&appended, |event| match event {
            Event::Learnware(id, LearnwareEvent::LearnwareReplaced { .. }) => Some(id),
            _ => None,
        })?;
        Ok(Written { position, value: Published { learnware, founded: founded.is_some(), replaced } })
    }

    /// Deletes its files. Copies that users have fetched stay theirs.
    pub fn withdraw(
        &self,
        id: LearnwareId,
        reason: Option<String>,
        options: WriteOptions,
    ) -> Result<Position> {
        let (market, asker) = (self.as_publisher()?, self.principal.clone());
        let appended = market.append(&options, move |tx| {
            let packs = own(tx.state::<Learnware>(&id)?, &asker)?.packs.clone();
            tx.execute::<Learnware>(&id, LearnwareCommand::Withdraw { reason })?;
            pack::retire(tx, &packs)
        });
        Ok(appended?.position)
    }

    /// A `market` token may publish, though it may not write otherwise. A `read` token may not.
    pub(crate) fn as_publisher(&self) -> Result<Self> {
        if self.principal.role != Role::Market {
            self.require(Role::Write)?;
        }
        Ok(Self::new(self.app.clone(), Principal { role: Role::Write, ..self.principal.clone() }))
    }

    fn admit(&self, publication: Publication, asker: Principal, options: &WriteOptions) -> Result<Appended> {
        let files = &publication.listing.files;
        // Checked first, so that nothing of another owner's is read on a publisher's word.
        if files
            .packs
            .iter()
            .try_fold(false, |any, id| Ok::<_, Error>(any || self.read(|db| db.owner(*id))?.is_some()))?
        {
            return Err(Error::invalid("a learnware's files must lie in packs of their own"));
        }
        let packs = self.uploaded([files], &[])?;
        let added = packs.clone();
        let appended = self.prepare(publication).and_then(|(island, founding, publication)| {
            let Publication { listing, sketch, replaces, .. } = publication;
            self.append(options, move |tx| {
                let (id, mut version) = (listing.id(), 1);
                founding.into_iter().try_for_each(|found| tx.execute::<Island>(&island, found).map(drop))?;
                if let Some(old) = replaces.filter(|old| *old != id) {
                    version = own(tx.state::<Learnware>(&old)?, &asker)?.version + 1;
                    tx.execute::<Learnware>(&old, LearnwareCommand::Replace { by: id })?;
                }
                tx.state::<Island>(&island)?.admits(&listing.scores)?;
                let (listing, publisher) = (Box::new(listing), asker.actor);
                tx.execute::<Learnware>(
                    &id,
                    LearnwareCommand::Publish { listing, publisher, version, island, sketch },
                )?;
                pack::add(tx, &Owner::Learnware { learnware: id }, &added)
            })
        });
        self.abandon_if_failed(&packs, appended)
    }

    /// The slow half, done outside the log's lock: the check, and a new island's first scale.
    fn prepare(
        &self,
        mut publication: Publication,
    ) -> Result<(IslandId, Option<IslandCommand>, Publication)> {
        let Publication { listing, sketch, destination, replaces } = &mut publication;
        listing.check()?;
        listing.tags = listing.tags.iter().map(|tag| folded(tag)).collect();
        let topics = self.read(|db| db.tag_library())?.topics(&listing.tags);
        let (id, layout) = match destination {
            Destination::Join(id) => (*id, self.island(*id)?.layout),
            Destination::Found(layout) => {
                (check_layout(layout).and_then(|()| id_of(layout, &topics))?, layout.clone())
            }
        };
        let (sketch, task) = self.check_quality(listing, sketch, &layout)?;
        listing
            .tags
            .extend(task.into_iter().flat_map(|task| [folded(&task.to_string()), folded("boosting")]));
        listing.tags.extend(plain_tags(listing, &layout));
        if let Some(line) = listing.line.filter(|_| replaces.is_none()) {
            let mut earlier = self.read(|db| db.learnwares_of_line(line))?.into_iter();
            *replaces = earlier
                .rfind(|old| old.island == Some(id) && old.publisher == self.principal.actor)
                .map(|old| old.id);
        }
        let founding = matches!(destination, Destination::Found(_)).then(|| IslandCommand::Found {
            scaling: scaling::fit(&layout, &[sketch], 1),
            layout,
            topics,
        });
        Ok((id, founding, publication))
    }
}

fn own<'a>(learnware: &'a Learnware, asker: &Principal) -> Result<&'a Live> {
    let live = learnware.live()?;
    if live.publisher != asker.actor && asker.role < Role::Admin {
        return Err(Error::new(
            Code::Forbidden,
            "only its publisher or an admin may replace or withdraw a learnware",
        ));
    }
    Ok(live)
}

/// Owners who found the same island at once get the same one.
fn id_of(layout: &Layout, topics: &BTreeSet<Name>) -> Result<IslandId> {
    let topics = (layout.features.len() < TELLING_FEATURES).then_some(topics);
    let hash =
        Hash::of(&serde_json::to_vec(&(layout, topics)).or_fail(Code::Internal, "cannot name an island")?);
    Ok(IslandId(std::array::from_fn(|at| hash.0[at])))
}

/// The tags that follow from the model itself.
fn plain_tags(listing: &Listing, layout: &Layout) -> Vec<Name> {
    let task = if layout.target.map == FeatureMap::Category { "classification" } else { "regression" };
    let data = layout.features.iter().map(|feature| match feature.map {
        FeatureMap::HashedWords => "text",
        FeatureMap::ImageGrid => "image",
        FeatureMap::Number | FeatureMap::Date | FeatureMap::Category => "table",
    });
    let size = SIZES.iter().find(|(below, _)| listing.files.bytes < *below).map(|(_, size)| *size);
    data.chain([task]).chain(size).map(folded).collect()
}
