// The ops that a model calls, each described once, and the layers that they run in.
#ifndef EXECTIME_TORCH_NODES_HPP
#define EXECTIME_TORCH_NODES_HPP

#include "keys.hpp"

#include <c10/util/SmallVector.h>
#include <c10/util/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

namespace exectime_torch
{

// One op with one signature, in any layer.
struct Node {
    uint64_t signature = 0;
    bool names_gpu = false;
    bool has_host_tensor = false;
    bool is_builtin = false; // so its signature decides which ops it calls

    // Of an op on a GPU, how many launches it made the last time. A view makes none.
    mutable std::atomic<int> launches{-1};
    // The ops inside it are only views and allocations, and merely to hear of one costs more than
    // the op.
    mutable std::atomic<bool> is_leaf{false};

    Op described{nullptr, exectime_op_free};
    std::string name;
    exectime_op op = {sizeof op};

    explicit Node(std::string_view given) : name(given)
    {
        op.name = name.c_str();
    }
};

class Nodes
{
public:
    Node *find(const at::RecordFunction &function, const Signature &signature)
    {
        std::atomic<Node *> &slot = recent[signature.hash % recent.size()];
        Node *known = slot.load(std::memory_order_acquire);
        if (known && known->signature == signature.hash)
            return known;
        std::lock_guard<std::mutex> lock(mutex);
        auto found = nodes.find(signature.hash);
        if (found != nodes.end())
            return slot = found->second.get();
        auto node = std::make_unique<Node>(function.name());
        node->described = describe(function);
        node->op = *node->described;
        node->signature = signature.hash;
        node->names_gpu = signature.names_gpu;
        node->has_host_tensor = signature.has_tensor && !signature.names_gpu;
        node->is_builtin = node->name.rfind("aten::", 0) == 0;
        uint64_t key = nodes.size() < max_shapes ? signature.hash : fold(*node);
        return nodes.try_emplace(key, std::move(node)).first->second.get();
    }

    // One without inputs, such as a compiled kernel.
    Node *find(std::string_view name)
    {
        std::lock_guard<std::mutex> lock(mutex);
        std::unique_ptr<Node> &node = nodes[std::hash<std::string_view>()(name)];
        if (!node) {
            node = std::make_unique<Node>(name);
            node->has_host_tensor = name.substr(0, 4) == "cpp_";
        }
        return node.get();
    }

private:
    static constexpr size_t max_shapes = 32768;

    std::array<std::atomic<Node *>, 1024> recent = {}; // read without the mutex
    std::mutex mutex;
    std::unordered_map<uint64_t, std::unique_ptr<Node>> nodes;

    // Shapes that keep changing would take memory without end. So later ones keep only their size,
    // work and bytes, each rounded down by at most 1.6%.
    static uint64_t fold(Node &node)
    {
        exectime_op &op = node.op;
        op.input_count = op.output_count = 0;
        op.variant = nullptr;
        node.is_builtin = false;
        std::string key = node.name + (node.names_gpu ? " gpu" : " host");
        for (uint64_t *amount : {&op.size, &op.work, &op.bytes}) {
            int dropped = std::max(0, 57 - __builtin_clzll(*amount | 1));
            if (*amount != EXECTIME_UNKNOWN_BYTES)
                *amount = *amount >> dropped << dropped;
            key += " " + std::to_string(*amount);
        }
        return std::hash<std::string>()(key);
    }
};

// Never destroyed, since a thread or a graph may remember one after its profile has gone.
struct Layer {
    std::string path; // empty for the model itself
    std::string label;
    const Node *kind; // the module's class

    // One thread at a time.
    static const Layer *named(const std::string &path, const std::string &label,
                              const std::string &kind)
    {
        static auto &all = *new std::unordered_map<std::string, const Layer *>;
        const Layer *&layer = all[path + '\n' + label + '\n' + kind];
        return layer ? layer : layer = new Layer{path, label, new Node(kind)};
    }
};

inline const Layer &outside_model = *Layer::named("", "(outside the model)", "(no module)");

// It is filled before the first run, and then only read.
struct Model {
    bool with_ops = true;
    Nodes nodes;
    std::unordered_map<std::string, const Layer *> layers;
    ska::flat_hash_map<const void *, c10::SmallVector<const Layer *, 1>> places; // of each module

    // A module with several places is in the one that is nearest to its caller.
    const Layer *layer_of(const void *module, const Layer &caller) const
    {
        auto found = places.find(module);
        if (found == places.end())
            return nullptr;
        const auto &all = found->second;
        return *std::max_element(all.begin(), all.end(), [&](const Layer *a, const Layer *b) {
            return nearness(a->path, caller.path) < nearness(b->path, caller.path);
        });
    }

    // A compiler names modules from where it began to trace: the caller, one of the modules around
    // that, or something that holds the model.
    const Layer *layer_at(std::string_view path, const Layer &caller) const
    {
        for (; !path.empty(); path.remove_prefix(std::min(path.find('.'), path.size() - 1) + 1)) {
            for (std::string base = caller.path + ".";;) {
                auto found = layers.find((base == "." ? "" : base).append(path));
                if (found != layers.end())
                    return found->second;
                if (base.size() < 2)
                    break;
                base.resize(base.rfind('.', base.size() - 2) + 1);
            }
        }
        return &caller;
    }

private:
    // How many names the two begin with, and then how short the path is.
    static std::pair<ptrdiff_t, ptrdiff_t> nearness(const std::string &path,
                                                    const std::string &caller)
    {
        auto [here, there] = std::mismatch(path.begin(), path.end(), caller.begin(), caller.end());
        bool is_inside = there == caller.end() && here != path.end() && *here == '.';
        return {std::count(path.begin(), here, '.') + is_inside,
                -std::count(here + is_inside, path.end(), '.')};
    }
};

} // namespace exectime_torch

#endif
