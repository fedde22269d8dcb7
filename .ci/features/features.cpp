// Prints each feature that LLVM gives any of the named GPUs, and after it the GPUs that have it.
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"
#include <map>

int main(int argc, char **argv) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  llvm::Triple triple("amdgcn--");
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  std::map<std::string, std::string> owners;
  for (int at = 1; at < argc; ++at)
    for (const auto &feature : target->createMCSubtargetInfo(triple, argv[at], "")->getEnabledProcessorFeatures())
      owners[feature.Key] += std::string(" ") + argv[at];
  for (const auto &[feature, gpus] : owners)
    llvm::outs() << feature << ":" << gpus << "\n";
}
