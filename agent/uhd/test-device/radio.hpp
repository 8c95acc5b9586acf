// The state of the pretend radio, shared by its property tree and its streamers.
#pragma once

#include <chrono>
#include <cmath>
#include <complex>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <uhd/exception.hpp>
#include <uhd/types/device_addr.hpp>

using Sample = std::complex<float>;
using Guard = std::lock_guard<std::recursive_mutex>;

constexpr double LOCK_TIME_S = 0.02;

inline double host_time_s() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void sleep_s(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

inline void require(bool kept, const std::string& rule) {
    if (!kept) throw uhd::runtime_error("test device: " + rule);
}

struct Chain {
    double lo_hz = 1e9, dsp_hz = 0, gain_db = 0, tuned_at_s = 0;
};

struct Radio {
    const uhd::device_addr_t args;
    const bool is_b210;
    const size_t boards;
    std::recursive_mutex mutex;
    // By direction ("rx" or "tx"), and then by channel.
    std::map<std::string, std::map<size_t, Chain>> chains;
    std::map<std::string, size_t> open_channels;
    std::map<std::string, double> asked_rate_hz{{"rx", 1e6}, {"tx", 1e6}};
    std::string clock_source = "internal", time_source = "internal";
    double clock_changed_at_s = 0, epoch_s = host_time_s();
    bool time_is_set = false, time_came_from_pps = false;

    explicit Radio(const uhd::device_addr_t& args)
        : args(args), is_b210(args.get("model", "b210") == "b210"), boards(number("boards", 1)) {}

    double number(const std::string& key, double fallback) const {
        return args.has_key(key) ? std::stod(args[key]) : fallback;
    }

    double time_s() {
        Guard guard(mutex);
        return host_time_s() - epoch_s;
    }

    void set_time(double time_s, bool at_next_pps) {
        Guard guard(mutex);
        epoch_s = (at_next_pps ? std::ceil(host_time_s()) : host_time_s()) - time_s;
        time_is_set = true;
        time_came_from_pps = at_next_pps;
    }

    void lose_time() {
        set_time(0, false);
        time_is_set = false;
    }

    // A B210 picks the fastest power-of-two multiple of its rate that its channels allow. An X310's is fixed.
    double tick_rate_hz() {
        if (!is_b210 || args.has_key("master_clock_rate")) return number("master_clock_rate", 200e6);
        double rate = std::max(asked_rate_hz["rx"], asked_rate_hz["tx"]);
        while (2 * rate <= b210_tick_limit_hz()) rate *= 2;
        return rate;
    }

    double b210_tick_limit_hz() { return std::max(open_channels["rx"], open_channels["tx"]) > 1 ? 30.72e6 : 61.44e6; }

    double rate_hz(const std::string& direction) {
        Guard guard(mutex);
        return tick_rate_hz() / std::max(1.0, std::round(tick_rate_hz() / asked_rate_hz[direction]));
    }

    bool lo_locked(const Chain& chain) const {
        return args.get("unlocked", "") != "lo" && host_time_s() > chain.tuned_at_s + LOCK_TIME_S;
    }

    bool ref_locked() const {
        return args.get("unlocked", "") != "ref" && host_time_s() > clock_changed_at_s + 10 * LOCK_TIME_S;
    }

    void open(const std::string& direction, size_t channels) {
        Guard guard(mutex);
        require(open_channels[direction] == 0, "all channels must share one streamer");
        require(!is_b210 || open_channels["rx"] + open_channels["tx"] + channels != 3,
                "2 RX 1 TX and 1 RX 2 TX are not possible");
        open_channels[direction] = channels;
        require(!is_b210 || tick_rate_hz() <= b210_tick_limit_hz(), "the master clock is too fast for these channels");
        lose_time();
    }

    void close(const std::string& direction) {
        Guard guard(mutex);
        open_channels[direction] = 0;
    }

    void check_ready(const std::string& direction, const std::vector<size_t>& channels, bool timed) {
        Guard guard(mutex);
        require(timed || channels.size() == 1, "several channels need a start time");
        require(!timed || time_is_set, "the time must be set after clocks, rates and streamers");
        require(clock_source == "internal" || ref_locked(), "the reference is not locked");
        require(boards == 1 || (clock_source != "internal" && time_source != "internal" && time_came_from_pps),
                "several radios need a shared reference, and their time set at a PPS edge");
        for (size_t channel : channels) require(lo_locked(chains[direction][channel]), "the LO is not locked");
    }
};
