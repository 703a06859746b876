//! Which method each address of the recorded process belongs to, as its runtime has told.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::runtime::nettrace::{MethodCode, ModuleFile, NativeMap};

/// The IL offset that stands for a method's prolog.
const PROLOG: i32 = -2;

/// One compiled body of a method.
pub struct Body {
    pub module_id: u64,
    pub token: u32,
    /// These are the compiler's names, as the runtime spells them.
    pub type_name: String,
    pub name: String,
    size: u32,
    /// Native offsets in their order, each with its IL offset.
    offsets: Vec<(u32, i32)>,
}

pub struct Module {
    pub path: String,
    pub pdb_id: [u8; 16],
}

#[derive(Default)]
pub struct CodeMap {
    /// By the address of their first instruction.
    bodies: BTreeMap<u64, Body>,
    pub modules: HashMap<u64, Module>,
    /// By the thread that tells of methods, the id and the address of the last that it has told of.
    last_methods: HashMap<u64, (u64, u64)>,
    /// By that thread too, a map whose method it has yet to tell of.
    waiting_maps: HashMap<u64, NativeMap>,
}

impl CodeMap {
    pub fn add_module(&mut self, module: &ModuleFile<'_>) {
        let file = Module {
            path: module.path.decode(),
            pdb_id: module.pdb_id,
        };
        self.modules.insert(module.module_id, file);
    }

    pub fn add_method(&mut self, thread: u64, code: &MethodCode<'_>) {
        let is_known = |body: &Body| {
            (body.module_id, body.token, body.size) == (code.module_id, code.token, code.size)
        };
        if !self.bodies.get(&code.start).is_some_and(is_known) {
            let body = Body {
                module_id: code.module_id,
                token: code.token,
                type_name: code.type_name.decode(),
                name: code.name.decode(),
                size: code.size,
                offsets: Vec::new(),
            };
            self.bodies.insert(code.start, body);
        }
        self.last_methods
            .insert(thread, (code.method_id, code.start));
        if let Some(map) = self.waiting_maps.remove(&thread) {
            self.add_map_after_method(thread, map);
        }
    }

    /// A map does not say which of its method's bodies it belongs to. It comes right before or right after that body.
    pub fn add_map_after_method(&mut self, thread: u64, mut map: NativeMap) {
        if let Some(&(method_id, start)) = self.last_methods.get(&thread)
            && method_id == map.method_id
            && let Some(body) = self.bodies.get_mut(&start)
        {
            map.offsets.sort_by_key(|&(native, _)| native);
            body.offsets = map.offsets;
        }
    }

    pub fn add_map_before_method(&mut self, thread: u64, map: NativeMap) {
        self.waiting_maps.insert(thread, map);
    }

    /// The body that an address of a stack lies in, and the IL offset there if that is known.
    /// Such an address follows a call, so it is the instruction before it that counts.
    pub fn find(&self, address: u64) -> Option<(&Body, Option<u32>)> {
        let (start, body) = self.bodies.range(..=address).next_back()?;
        let offset = u32::try_from(address - start)
            .ok()
            .filter(|&offset| offset <= body.size)?;
        let before = body
            .offsets
            .partition_point(|&(native, _)| native < offset.max(1));
        let mut nearest_first = body.offsets[..before].iter().rev();
        let il = nearest_first.find(|&&(_, il)| il >= 0 || il == PROLOG);
        Some((body, il.map(|&(_, il)| il.max(0).cast_unsigned())))
    }
}
