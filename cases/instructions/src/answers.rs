//! The GPU's answers: a line for each probe, with its name, a tab and its answer.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::Probe;

/// The recorded answers of one group.
pub struct Answers(HashMap<&'static str, &'static str>);

/// A hash of the outputs of an exact probe, or all the outputs of an approximate one.
pub fn answer(probe: &Probe, outputs: &[u64]) -> String {
    if probe.bound.is_some() {
        return outputs.iter().map(|bits| format!("{bits:x}")).collect::<Vec<_>>().join(" ");
    }
    let bytes: Vec<[u8; 8]> = outputs.iter().map(|bits| bits.to_le_bytes()).collect();
    format!("{:012x}", xxh3_64(bytes.as_flattened()) >> 16)
}

impl Answers {
    pub(crate) fn parse(file: &'static str) -> Self {
        Self(file.lines().filter_map(|line| line.split_once('\t')).collect())
    }

    /// How many probes have an answer.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether these outputs are the GPU's, and if not, why.
    pub fn check(&self, probe: &Probe, outputs: &[u64]) -> Result<(), String> {
        let recorded = *self.0.get(probe.name.as_str()).ok_or("no answer is recorded")?;
        if probe.bound.is_none() {
            let is_same = answer(probe, outputs) == recorded;
            return if is_same { Ok(()) } else { Err("the outputs are not the GPU's".to_owned()) };
        }
        let gpu: Result<Vec<_>, _> =
            recorded.split(' ').map(|word| u64::from_str_radix(word, 16)).collect();
        probe.compare(outputs, &gpu.map_err(|error| error.to_string())?)
    }
}

impl Probe {
    /// Whether the engine's outputs agree with the GPU's, and if not, the first that differ.
    pub fn compare(&self, engine: &[u64], gpu: &[u64]) -> Result<(), String> {
        if engine.len() != gpu.len() {
            return Err(format!("it has {} outputs, and {} are recorded", engine.len(), gpu.len()));
        }
        let admits = |at: usize| {
            self.bound.is_some_and(|bound| bound.admits(self.operands(at)[0], engine[at], gpu[at]))
        };
        let wrong: Vec<_> =
            (0..gpu.len()).filter(|&at| engine[at] != gpu[at] && !admits(at)).collect();
        let describe = |&at: &usize| {
            let operands = self.operands(at);
            let shown = &operands[..operands.len().min(4)];
            format!("\n  output {at} from {shown:x?}: engine {:x}, GPU {:x}", engine[at], gpu[at])
        };
        let examples: String = wrong.iter().step_by(wrong.len() / 4 + 1).map(describe).collect();
        if wrong.is_empty() {
            Ok(())
        } else {
            Err(format!("{} outputs differ{examples}", wrong.len()))
        }
    }
}
