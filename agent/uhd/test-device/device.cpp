// A pretend USRP that the real libuhd loads as a module, for tests only. README.md lists its arguments.

#include <uhd/device.hpp>
#include <uhd/types/ranges.hpp>
#include <uhd/types/sensors.hpp>
#include <uhd/usrp/subdev_spec.hpp>
#include <uhd/utils/static.hpp>

#include "streamers.hpp"

namespace {

const std::string TYPE = "tlpha_test";

class TestDevice : public uhd::device {
    using Path = uhd::fs_path;
    using Range = uhd::meta_range_t;

    const std::shared_ptr<Radio> radio;

public:
    explicit TestDevice(const uhd::device_addr_t& args) : radio(std::make_shared<Radio>(args)) {
        _type = USRP;
        _tree = uhd::property_tree::make();
        _tree->create<std::string>("/name").set("tlpha test device");
        for (size_t board = 0; board < radio->boards; board++) add_board(board);
    }

    uhd::rx_streamer::sptr get_rx_stream(const uhd::stream_args_t& args) override {
        require(args.cpu_format == "fc32", "only fc32 is offered");
        return std::make_shared<Receiver>(radio, args.channels);
    }

    uhd::tx_streamer::sptr get_tx_stream(const uhd::stream_args_t& args) override {
        require(args.cpu_format == "fc32", "only fc32 is offered");
        return std::make_shared<Transmitter>(radio, args.channels);
    }

    bool recv_async_msg(uhd::async_metadata_t&, double) override { return false; }

private:
    template <typename Value, typename Get>
    void readable(const Path& path, Get get) {
        _tree->create<Value>(path).set_publisher([=] { return Guard(radio->mutex), Value(get()); });
    }

    template <typename Value, typename Get, typename Set>
    void writable(const Path& path, Get get, Set set) {
        readable<Value>(path, get);
        _tree->access<Value>(path).add_coerced_subscriber([=](const Value& value) { Guard(radio->mutex), set(value); });
    }

    // A number that is clipped to its range, as UHD's drivers do.
    template <typename GetRange>
    void ranged(const Path& path, double& value, GetRange range, double* changed_at_s = nullptr) {
        readable<Range>(path / "range", range);
        writable<double>(path / "value", [&value] { return value; }, [&value, range, changed_at_s](double asked) {
            value = range().clip(asked);
            if (changed_at_s) *changed_at_s = host_time_s();
        });
    }

    void add_board(size_t board) {
        using uhd::time_spec_t;
        const Path root = Path("/mboards") / board;
        _tree->create<std::string>(root / "name").set(radio->is_b210 ? "B210" : "X310");
        readable<double>(root / "tick_rate", [=] { return radio->tick_rate_hz(); });
        writable<std::string>(root / "clock_source/value", [=] { return radio->clock_source; }, [=](std::string source) {
            radio->clock_source = source;
            radio->clock_changed_at_s = host_time_s();
            radio->lose_time();
        });
        writable<std::string>(root / "time_source/value", [=] { return radio->time_source; },
                              [=](std::string source) { radio->time_source = source; });
        writable<time_spec_t>(root / "time/now", [=] { return radio->time_s(); },
                              [=](time_spec_t time) { radio->set_time(time.get_real_secs(), false); });
        writable<time_spec_t>(root / "time/pps", [=] { return std::floor(host_time_s()) - radio->epoch_s; },
                              [=](time_spec_t time) { radio->set_time(time.get_real_secs(), true); });
        _tree->create<time_spec_t>(root / "time/cmd").set(0.0);
        readable<uhd::sensor_value_t>(root / "sensors/ref_locked",
                                      [=] { return uhd::sensor_value_t("Ref", radio->ref_locked(), "locked", "unlocked"); });
        for (const std::string direction : {"rx", "tx"}) {
            _tree->create<uhd::usrp::subdev_spec_t>(root / (direction + "_subdev_spec")).set({"A:A A:B"});
            _tree->create<std::string>(root / (direction + "_codecs/A/name")).set("codec");
            _tree->create<int>(root / (direction + "_codecs/A/gains"));
            for (size_t side : {0, 1}) add_chain(root, direction, side, radio->chains[direction][2 * board + side]);
        }
    }

    void add_chain(const Path& root, const std::string& direction, size_t side, Chain& chain) {
        const Path dsp = root / (direction + "_dsps") / side;
        readable<Range>(dsp / "rate/range", [] { return Range(1e5, 200e6); });
        writable<double>(dsp / "rate/value", [=] { return radio->rate_hz(direction); }, [=](double rate_hz) {
            radio->asked_rate_hz[direction] = rate_hz;
            radio->lose_time();
        });
        ranged(dsp / "freq", chain.dsp_hz, [=] { return Range(-radio->tick_rate_hz() / 2, radio->tick_rate_hz() / 2); });

        const Path front = root / "dboards/A" / (direction + "_frontends") / (side ? "B" : "A");
        _tree->create<std::string>(front / "name").set("front end");
        _tree->create<bool>(front / "use_lo_offset").set(false);
        _tree->create<double>(front / "bandwidth/value").set(radio->is_b210 ? 56e6 : 160e6);
        ranged(front / "freq", chain.lo_hz, [] { return Range(70e6, 6e9); }, &chain.tuned_at_s);
        ranged(front / "gains/PGA", chain.gain_db, [] { return Range(0, 76, 1); });
        _tree->create<std::string>(front / "antenna/value").add_coerced_subscriber([direction](const std::string& name) {
            require(name == "TX/RX" || (name == "RX2" && direction == "rx"), "there is no antenna " + name);
        });
        readable<uhd::sensor_value_t>(front / "sensors/lo_locked", [this, &chain] {
            return uhd::sensor_value_t("LO", radio->lo_locked(chain), "locked", "unlocked");
        });
    }
};

uhd::device_addrs_t find(const uhd::device_addr_t& hint) {
    if (hint.get("type", TYPE) != TYPE) return {};
    return {uhd::device_addr_t("type=" + TYPE + ",serial=" + hint.get("serial", "TEST1"))};
}

}  // namespace

UHD_STATIC_BLOCK(register_test_device) {
    const auto make = [](const uhd::device_addr_t& args) { return std::make_shared<TestDevice>(args); };
    uhd::device::register_device(&find, make, uhd::device::USRP);
}
