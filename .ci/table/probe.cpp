// probe GPU FEATURES: what LLVM knows of each opcode that the standard input names, as a line of JSON.
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include <iostream>

// The target's own headers are not installed, but its static libraries have these.
namespace llvm {
struct SIInstrInfo {
  int pseudoToMCOpcode(int) const;
};
namespace AMDGPU {
enum class OpName : uint8_t;
int16_t getNamedOperandIdx(uint16_t, OpName);
bool getMAIIsDGEMM(unsigned);
bool getMAIIsGFX940XDL(unsigned);
} // namespace AMDGPU
} // namespace llvm
using namespace llvm;

// How many names for operands LLVM 22 has.
constexpr int OperandNames = 138;

struct Probe {
  const TargetMachine &machine;
  const TargetSubtargetInfo &gpu;
  const MCInstrInfo &insts = *machine.getMCInstrInfo();
  const MCRegisterInfo &regs = *machine.getMCRegisterInfo();
  MCContext context{machine.getTargetTriple(), machine.getMCAsmInfo(), &regs, &gpu};
  MCCodeEmitter *encoder = machine.getTarget().createMCCodeEmitter(insts, context);
  MCDisassembler *decoder = machine.getTarget().createMCDisassembler(gpu, context);
  MCInstPrinter *printer =
      machine.getTarget().createMCInstPrinter(machine.getTargetTriple(), 0, *machine.getMCAsmInfo(), insts, regs);

  const MCRegisterClass *classOf(const MCOperandInfo &operand) {
    int id = insts.getOpRegClassID(operand, gpu.getHwMode(MCSubtargetInfo::HwMode_RegInfo));
    return id < 0 ? nullptr : &regs.getRegClass(id);
  }

  json::Array operands(unsigned opcode) {
    const MCInstrDesc &desc = insts.get(opcode);
    json::Array all;
    for (unsigned at = 0; at < desc.getNumOperands(); ++at) {
      int name = 0;
      while (name < OperandNames && AMDGPU::getNamedOperandIdx(opcode, AMDGPU::OpName(name)) != int(at))
        ++name;
      const MCRegisterClass *home = classOf(desc.operands()[at]);
      all.push_back(json::Array{name, home ? StringRef(regs.getRegClassName(home)).lower() : "",
                                desc.getOperandConstraint(at, MCOI::TIED_TO),
                                desc.getOperandConstraint(at, MCOI::EARLY_CLOBBER) >= 0});
    }
    return all;
  }

  json::Array names(ArrayRef<MCPhysReg> registers) {
    return json::Array(map_range(registers, [&](MCPhysReg reg) { return StringRef(regs.getName(reg)).lower(); }));
  }

  // The bytes and the text of some instruction with this opcode, or nothing if the GPU would take them for another.
  std::pair<std::string, std::string> sample(unsigned opcode) {
    int real = reinterpret_cast<const SIInstrInfo *>(gpu.getInstrInfo())->pseudoToMCOpcode(opcode);
    if (real < 0 || insts.get(real).isPseudo())
      return {};
    MCInst written, read;
    written.setOpcode(real);
    for (const MCOperandInfo &operand : insts.get(real).operands()) {
      const MCRegisterClass *home = classOf(operand);
      written.addOperand(home ? MCOperand::createReg(home->getRegister(0)) : MCOperand::createImm(0));
    }
    SmallString<32> bytes;
    SmallVector<MCFixup> fixups;
    encoder->encodeInstruction(written, bytes, fixups, gpu);
    uint64_t size;
    auto mnemonic = [&](const MCInst &inst) { return getToken(printer->getMnemonic(inst).first).first; };
    bool isKnown = decoder->getInstruction(read, size, arrayRefFromStringRef(bytes), 0, nulls());
    if (!isKnown || mnemonic(read) != mnemonic(written))
      return {};
    std::string text;
    raw_string_ostream stream(text);
    printer->printInst(&read, 0, "", gpu, stream);
    return {toHex(bytes), text};
  }

  json::Object describe(unsigned opcode) {
    const MCInstrDesc &desc = insts.get(opcode);
    const MCSchedClassDesc &timing = *gpu.getSchedModel().getSchedClassDesc(desc.getSchedClass());
    bool isTimed = timing.isValid() && !timing.isVariant();
    auto [bytes, text] = sample(opcode);
    return json::Object{{"name", insts.getName(opcode)},
                        {"results", desc.getNumDefs()},
                        {"operands", operands(opcode)},
                        {"writes", names(desc.implicit_defs())},
                        {"reads", names(desc.implicit_uses())},
                        {"flags", desc.TSFlags},
                        {"loads", desc.mayLoad()},
                        {"stores", desc.mayStore()},
                        {"convergent", desc.isConvergent()},
                        {"dgemm", AMDGPU::getMAIIsDGEMM(opcode)},
                        {"xdl", AMDGPU::getMAIIsGFX940XDL(opcode)},
                        {"latency", isTimed ? MCSchedModel::computeInstrLatency(gpu, timing) : -1},
                        {"sample", bytes},
                        {"mnemonic", getToken(text).first.str()}};
  }
};

int main(int argc, char **argv) {
  if (argc != 3)
    return errs() << "usage: probe GPU FEATURES\n", 2;
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  std::string error;
  Triple triple("amdgcn-amd-amdhsa");
  auto *machine = TargetRegistry::lookupTarget(triple, error)->createTargetMachine(triple, argv[1], argv[2], {}, {});
  LLVMContext context;
  Module module("", context);
  auto *type = FunctionType::get(Type::getVoidTy(context), false);
  Probe probe{*machine, *machine->getSubtargetImpl(*Function::Create(type, Function::ExternalLinkage, "f", module))};
  StringMap<unsigned> opcodes;
  for (unsigned opcode = 0; opcode < probe.insts.getNumOpcodes(); ++opcode)
    opcodes[probe.insts.getName(opcode)] = opcode;
  for (std::string name; std::cin >> name;)
    if (auto found = opcodes.find(name); found != opcodes.end())
      outs() << probe.describe(found->second) << '\n';
}
