using System;
using System.Collections.Generic;

namespace Mien
{
    /// <summary>The newest reading of what Mien hears, whoever makes it.</summary>
    public sealed class Voice
    {
        readonly Dictionary<string, float> visemes = new Dictionary<string, float>();

        /// <summary>Whether Mien listens to anything: see the launcher's Microphone.</summary>
        public bool Present { get; private set; }
        /// <summary>The loudness of all sound, from 0, at 60 dB below full scale, to 1.</summary>
        public float Level { get; private set; }
        /// <summary>The 14 visemes by name. They add up to about 1 in speech, and to 0 in silence, noise and music.</summary>
        public IReadOnlyDictionary<string, float> Visemes => visemes;
        /// <summary>The id of the face that speaks, or -1.</summary>
        public int Speaker { get; private set; }

        internal Voice() => Rest();

        internal void Rest()
        {
            Present = false;
            Level = 0;
            Speaker = -1;
            foreach (string name in Names.Visemes) visemes[name] = 0;
        }

        /// <summary>Take one message of state, given the part of its address after "voice", and the rest.</summary>
        internal void Take(string field, string item, Message m)
        {
            switch (field + "," + m.Tags)
            {
                case "present,i": Present = m.Int(0) != 0; break;
                case "level,f": Level = Math.Clamp(m.Float(0), 0, 1); break;
                case "speaker,i": Speaker = m.Int(0); break;
                case "viseme,f":
                    if (visemes.ContainsKey(item)) visemes[item] = Math.Clamp(m.Float(0), 0, 1);
                    break;
            }
        }
    }
}
