using System;
using System.Collections.Generic;
using System.Linq;

namespace Mien
{
    /// <summary>The newest reading of one face, in Unity's axes. Left is the person's own left.</summary>
    public sealed class Face
    {
        const int MostScores = 32, MostBones = 64;

        readonly Dictionary<string, float> scores = Names.Emotions.ToDictionary(name => name, name => 0f);
        readonly Dictionary<string, float> shapes = Names.Shapes.ToDictionary(name => name, name => 0f);
        readonly Dictionary<string, (float X, float Y, float Z)> joints = new Dictionary<string, (float, float, float)>();
        readonly Dictionary<string, (float X, float Y, float Z, float W)> bones = new Dictionary<string, (float, float, float, float)>();

        /// <summary>The id that events carry, or -1 while nobody is in this slot.</summary>
        public int Id { get; private set; }
        /// <summary>The settled emotion's code, from 1 (joy) to 7 (neutral), or 0 for nobody.</summary>
        public int Code { get; private set; }
        /// <summary>Its name, or that of one of the person's own expressions, whose codes start at 8.</summary>
        public string Emotion { get; private set; }
        /// <summary>How fully the emotion is shown, from 0 to 1.</summary>
        public float Intensity { get; private set; }
        /// <summary>The mouth's code, from 1 (neutral) to 5 (smile_open), or 0 for nobody.</summary>
        public int MouthCode { get; private set; }
        public string Mouth { get; private set; }
        /// <summary>"positive", "negative", "neutral" or "doubt".</summary>
        public string Valence { get; private set; }
        /// <summary>Where the face is, in shares of the camera's picture, from its top left.</summary>
        public (float X, float Y, float Width, float Height) Box { get; private set; }
        /// <summary>Degrees for Quaternion.Euler: the turn of a head that faces +Z at rest.</summary>
        public (float X, float Y, float Z) Euler { get; private set; }
        /// <summary>Metres from the camera, as a Unity camera at the origin sees it.</summary>
        public (float X, float Y, float Z) Position { get; private set; }
        /// <summary>Degrees for Quaternion.Euler: the turn of the eyes within the head.</summary>
        public (float X, float Y) Gaze { get; private set; }
        /// <summary>Each emotion's probability, by name.</summary>
        public IReadOnlyDictionary<string, float> Scores => scores;
        /// <summary>The 52 ARKit shapes, from 0 to 1, by name.</summary>
        public IReadOnlyDictionary<string, float> Shapes => shapes;
        /// <summary>
        /// How far the receiver's Voice is this face's, from 0 to 1. The shapes then include it.
        /// With no camera it is 1 in the first slot, whose shapes and head the voice alone moves.
        /// </summary>
        public float Speaking { get; private set; }
        /// <summary>The hands "left" and "right". They and what follows need Mien's --hands.</summary>
        public IReadOnlyDictionary<string, Hand> Hands { get; } = new[] { "left", "right" }.ToDictionary(side => side, side => new Hand(side));
        /// <summary>Degrees for Quaternion.Euler: the turn of the chest.</summary>
        public (float X, float Y, float Z) Lean { get; private set; }
        /// <summary>The quaternions that a MienDriver gives the chest, the arms and the fingers, by bone name.</summary>
        public IReadOnlyDictionary<string, (float X, float Y, float Z, float W)> Bones => bones;

        /// <summary>The "left" or the "right" one, placed as a hand's Position is.</summary>
        public (float X, float Y, float Z) Shoulder(string side) => joints["shoulder/" + side];
        public (float X, float Y, float Z) Elbow(string side) => joints["elbow/" + side];

        internal Face() => Rest();

        internal void Rest()
        {
            Id = -1;
            Code = MouthCode = 0;
            Emotion = Mouth = "nobody";
            Intensity = Speaking = 0;
            Valence = "neutral";
            Box = (0f, 0f, 0f, 0f);
            Euler = Position = Lean = (0f, 0f, 0f);
            Gaze = (0f, 0f);
            foreach (string name in scores.Keys.ToArray()) scores[name] = 0;
            foreach (string name in Names.Shapes) shapes[name] = 0;
            bones.Clear();
            foreach (var hand in Hands)
            {
                hand.Value.Rest();
                joints["shoulder/" + hand.Key] = joints["elbow/" + hand.Key] = (0f, 0f, 0f);
            }
        }

        /// <summary>Take one message of state, given the part of its address after the slot, and the rest.</summary>
        internal void Take(string field, string item, Message m)
        {
            if (field == "hand")
            {
                string[] path = item.Split('/');
                if (path.Length == 2 && Hands.TryGetValue(path[0], out Hand hand)) hand.Take(path[1], m);
            }
            switch (field + "," + m.Tags)
            {
                case "shape,f":
                    if (shapes.ContainsKey(item)) shapes[item] = Math.Clamp(m.Float(0), 0, 1);
                    break;
                case "score,f":
                    item = Uri.UnescapeDataString(item);
                    if (scores.ContainsKey(item) || scores.Count < MostScores) scores[item] = Math.Clamp(m.Float(0), 0, 1);
                    break;
                case "id,i": Id = m.Int(0); break;
                case "code,i": Code = m.Int(0); break;
                case "name,s": Emotion = m.Text(0); break;
                case "intensity,f": Intensity = m.Float(0); break;
                case "speaking,f": Speaking = Math.Clamp(m.Float(0), 0, 1); break;
                case "mouth,i": MouthCode = m.Int(0); break;
                case "mouthName,s": Mouth = m.Text(0); break;
                case "valence,s": Valence = m.Text(0); break;
                case "box,ffff": Box = (m.Float(0), m.Float(1), m.Float(2), m.Float(3)); break;
                case "head,fff": Euler = EulerOf(m); break;
                case "gaze,ff": Gaze = (m.Float(1), -m.Float(0)); break;
                // Its cameras look along +Z, and Mien's along -Z.
                case "position,fff": Position = (m.Float(0), m.Float(1), -m.Float(2)); break;
                case "bone,ffff":
                    if (bones.ContainsKey(item) || bones.Count < MostBones) bones[item] = Hand.QuaternionOf(m);
                    break;
                case "body,fff":
                    if (item == "lean") Lean = EulerOf(m);
                    else if (joints.ContainsKey(item)) joints[item] = Hand.PointOf(m);
                    break;
            }
        }

        // Unity is left-handed: a model's X is reversed, and so are turns about Y and Z.
        static (float, float, float) EulerOf(Message m) => (m.Float(1) % 360, -m.Float(0) % 360, -m.Float(2) % 360);
    }
}
