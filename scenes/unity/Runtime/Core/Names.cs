using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace Mien
{
    /// <summary>Mien's names, and the ways in which modelling programs spell them.</summary>
    public static class Names
    {
        static readonly string[] Paired = (
            "eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp eyeSquint eyeWide jaw mouth mouthSmile " +
            "mouthFrown mouthDimple mouthStretch mouthPress mouthLowerDown mouthUpperUp browDown " +
            "browOuterUp cheekSquint noseSneer").Split(' ');
        static readonly string[] Unpaired = (
            "jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower mouthRollUpper " +
            "mouthShrugLower mouthShrugUpper browInnerUp cheekPuff tongueOut").Split(' ');
        // ARKit has these whole, and some rigs split them in two.
        static readonly string[] Split = { "browInnerUp", "cheekPuff" };
        // Other spellings of the vowels, in their order: VRM 0.x's, and MikuMikuDance's.
        const string Vowels = "aiueo\u3042\u3044\u3046\u3048\u304a";
        static readonly string[] Sides = { "Left", "Right" };
        static readonly Dictionary<string, (string, string)> Spellings = AllSpellings();

        public static readonly IReadOnlyList<string> Emotions =
            "joy surprise disgust anger sadness fear neutral".Split(' ');

        public static readonly IReadOnlyList<string> Visemes =
            "aa ih ou ee oh pp ff th dd kk ch ss nn rr".Split(' ');

        /// <summary>The 52 ARKit shapes.</summary>
        public static readonly IReadOnlyList<string> Shapes =
            Unpaired.Concat(from stem in Paired from side in Sides select stem + side).ToArray();

        /// <summary>
        /// The ARKit shape that a name stands for, or null, and which half of it, if any.
        /// Case, separators and an exporter's prefix do not matter.
        /// </summary>
        public static (string Shape, string Half) Meaning(string spelling)
        {
            string[] words = Words(spelling);
            for (int start = 0; start < words.Length; start++)
                if (Spellings.TryGetValue(string.Concat(words.Skip(start)), out var meant)) return meant;
            return (null, "");
        }

        /// <summary>The viseme that a name stands for, as VRM, VRChat, VRoid and Oculus spell it; or null.</summary>
        public static string VisemeOf(string spelling)
        {
            string plain = Regex.Replace(spelling.ToLowerInvariant(), @"^(.*\.)?((vrc_?)?v_|viseme_?|(.*_)?fcl_mth_|mouth_)?", "");
            int vowel = plain.Length == 1 ? Vowels.IndexOf(plain[0]) : -1;
            return vowel >= 0 ? Visemes[vowel % 5] : Visemes.FirstOrDefault(each => each == plain);
        }

        /// <summary>Whether a name is that of a bone, given as a pattern, as Blender, Mixamo and VRoid spell it.</summary>
        public static bool IsBone(string spelling, string bone) =>
            Regex.IsMatch(string.Concat(Words(spelling)), @"^(mixamorig\d*|jbipc?|def|ccbase|bip0*1|b)?" + bone + @"\d*$");

        static string[] Words(string spelling) => Regex.Split(spelling.ToLowerInvariant(), "[^a-z0-9]+");

        static Dictionary<string, (string, string)> AllSpellings()
        {
            var spellings = Unpaired.ToDictionary(shape => shape.ToLowerInvariant(), shape => (shape, ""));
            foreach (string side in Sides)
                foreach (string stem in Paired.Concat(Split))
                    foreach (string form in new[] { stem + side, stem + side[0], side + stem, side[0] + stem })
                        spellings[form.ToLowerInvariant()] = Split.Contains(stem) ? (stem, side) : (stem + side, "");
            return spellings;
        }
    }
}
