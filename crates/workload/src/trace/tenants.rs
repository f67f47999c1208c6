//! The rows of a table with a tenant column, sorted out by tenant.

use super::batch::Record;
use super::block::Block;
use super::store::{Buffers, MEMORY_BUDGET_BYTES, Store};
use crate::Error;
use crate::monitor::Monitor;

/// Small, since a block of each tenant is unpacked at once.
const BLOCK_RECORDS: usize = 256;

#[derive(Debug)]
pub struct Tenants {
    /// The tenants, in the order in which the file first names them.
    pub list: Vec<TenantRows>,
    pub(super) store: Store,
}

#[derive(Debug)]
pub struct TenantRows {
    pub name: String,
    pub count: u64,
    pub(super) blocks: Vec<usize>,
}

impl Tenants {
    pub(super) fn of(all: &Store, names: Vec<String>, monitor: &Monitor) -> Result<Self, Error> {
        let list = names.into_iter().map(|name| TenantRows { name, count: 0, blocks: Vec::new() });
        let mut tenants = Self { list: list.collect(), store: Store::new(MEMORY_BUDGET_BYTES) };
        let (mut waiting, mut buffers) = (vec![Vec::new(); tenants.list.len()], Buffers::default());
        let block_count = if waiting.is_empty() { 0 } else { all.block_count() };
        for index in 0..block_count {
            monitor.check()?;
            for record in all.read(index, &mut buffers)?.records() {
                let tenant = usize::from(record.labels.tenant);
                waiting[tenant].push(record);
                if waiting[tenant].len() == BLOCK_RECORDS {
                    tenants.store_block(tenant, &mut waiting[tenant])?;
                }
            }
        }
        for (tenant, records) in waiting.iter_mut().enumerate().filter(|(_, it)| !it.is_empty()) {
            tenants.store_block(tenant, records)?;
        }
        tenants.list.retain(|tenant| tenant.count > 0);
        Ok(tenants)
    }

    fn store_block(&mut self, tenant: usize, records: &mut Vec<Record>) -> Result<(), Error> {
        self.list[tenant].count += records.len() as u64;
        self.list[tenant].blocks.push(self.store.block_count());
        self.store.push(Block::of(&std::mem::take(records)))
    }
}
